# Prints the same checksum for ever, from work that collects, compiles, exits and switches fibers.
$stdout.sync = true
loop do
  scaler = Class.new { class_eval("def scale(n) = n * n % 1009", __FILE__, __LINE__) }.new
  numbers = Enumerator.new { |out| 20_000.times { |i| out << (i % 500 == 0 ? 2**40 + i : i) } }
  puts((1..20_000).sum { scaler.scale(numbers.next).to_s.sum })
end
