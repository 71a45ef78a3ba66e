# Does what each line of "COMMAND N" says, then prints Ruby's own numbers. Only those commands
# collect, and "workers" adds up what each short-lived worker counted for itself.
require "json"

def total(prices) = prices.sum { |price| price * 2 }

def collect(times)
  times.times { |i| GC.start(full_mark: i % 5 == 4) }
end

def warm_up(rounds)
  Object.const_set(:LIMIT, 1)
  eval("def over?(price) = price * 2 > LIMIT", binding, __FILE__, __LINE__)
  rounds.times { |i| over?(i) && total([i, 2]) }
  Object.send(:remove_const, :LIMIT)
end

def worker_collections
  Process.wait(fork do
    before = GC.count
    GC.start(full_mark: false)
    exit!(GC.count - before)
  end)
  $?.exitstatus
end

$stdout.sync = true
GC.start
GC.disable
in_workers = 0
loop do
  yjit = defined?(RubyVM::YJIT) && RubyVM::YJIT.runtime_stats
  puts JSON.generate(pid: Process.pid, count: GC.count + in_workers, gc: GC.stat,
                     yjit: yjit&.slice(:code_region_size, :live_page_count))
  command, n = ($stdin.gets or break).split
  case command
  when "gc" then collect(n.to_i)
  when "jit" then warm_up(n.to_i)
  when "workers" then n.to_i.times { in_workers += worker_collections }
  end
end
