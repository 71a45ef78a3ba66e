# A Puma cluster whose workers each note their own count of collections in $NOTES/PID.MOMENT.
# The collector is off from each note until the next request, so that the count stands still.
def self.note(moment, pid = Process.pid, count = GC.disable.then { GC.count })
  File.write("#{ENV['NOTES']}/#{pid}.tmp#{moment}", count)
  File.rename("#{ENV['NOTES']}/#{pid}.tmp#{moment}", "#{ENV['NOTES']}/#{pid}.#{moment}")
end
config = self

# Requests run on while the note is written, and must not turn the collector on again.
ending = false
note_last = lambda do
  ending = true
  config.note("last")
end

Process.singleton_class.prepend(Module.new do
  define_method(:_fork) do
    GC.disable
    super().tap { |pid| config.note("first", pid, GC.count) unless pid.zero? }
  end
end)

bind "tcp://127.0.0.1:#{ENV.fetch("PORT", 9292)}"
workers 3
threads 1, 2
quiet
on_worker_boot do
  trap("URG") { config.note("first") }
  trap("WINCH") do
    note_last.call
    Process.kill(:KILL, Process.pid)
  end
  config.note("ready")
end
on_worker_shutdown { note_last.call }

app do |_request|
  GC.enable unless ending
  [200, {}, [Array.new(500) { |i| "item #{i}" }.join(",")]]
end
