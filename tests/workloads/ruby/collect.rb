# Collects on command and at no other time. Each answer holds the process's own GC.count.
$stdout.sync = true

def answer(fields = {})
  pairs = { pid: Process.pid, count: GC.count }.merge(fields).map { |key, n| %("#{key}":#{n}) }
  puts "{#{pairs.join(',')}}"
end

def collect(times)
  times.times { GC.start(full_mark: false) }
end

def grow(number) = number + 3

GC.start
GC.disable
answer
$stdin.each_line do |line|
  command, amount = line.split
  case command
  when "collect"
    collect(amount.to_i)
  when "stall"
    objects = Array.new(amount.to_i) { [Object.new] }
    GC.start
    objects.clear
  when "overflow"
    100.times { grow(1) }
    amount.to_i.times { grow(2**62 - 1) }
  when "fork"
    # The child answers first. It stays until the next line, so that it cannot be missed.
    Process.wait(fork do
      born = GC.count
      answer
      collect(amount.to_i) if $stdin.gets
      answer(born: born)
      exit!(0)
    end)
  end
  answer
end
