# Runs as many young collections as each line asks for. ARGV[0] idle workers are forked first.
require "json"

$stdout.sync = true
GC.start
ARGV[0].to_i.times { fork { sleep } }
GC.disable
puts JSON.generate(count: GC.count)
$stdin.each_line do |line|
  line.to_i.times { GC.start(full_mark: false) }
  puts JSON.generate(count: GC.count)
end
