# Runs each line of standard input as Ruby, and answers with Ruby's own numbers as a line of JSON.
# Between commands the collector is off, so that the numbers stand still while they are compared.
require "json"
require_relative "work"
require ENV["PAUSE_COUNTER"] if ENV["PAUSE_COUNTER"]

def jit_stats
  if defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled?
    RubyVM::ZJIT.stats
  elsif defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?
    RubyVM::YJIT.runtime_stats
  end
end

def report(result)
  GC.disable
  numbers = { pid: Process.pid, version: RUBY_VERSION, result: result, gc: GC.stat }
  numbers[:pauses] = JSON.parse(pause_counts) if ENV["PAUSE_COUNTER"]
  numbers[:jit] = jit_stats
  puts JSON.generate(numbers, allow_nan: true)
end

$stdout.sync = true
jit_stats # The first call makes symbols.
report(nil)
while (command = $stdin.gets)
  GC.enable
  report(eval(command))
end
