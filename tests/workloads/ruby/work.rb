# Things for a Ruby to do, each of which moves some of its counters.

# Makes garbage and keeps some of it for a while, so that full collections come too.
def churn(objects)
  kept = []
  objects.times do |i|
    text = "x" * (i % 200)
    kept << [text] if i % 3 == 0
    kept.clear if kept.size > 60_000
  end
  nil
end

# Defines methods, and calls each often enough to have it compiled.
def compile(methods, calls = 40)
  $compiled ||= []
  methods.times do
    holder = Class.new
    holder.class_eval("def run(n) = n.odd? ? [n, n.to_s].size : n * 2 + 1", __FILE__, __LINE__)
    $compiled << (object = holder.new)
    calls.times { |n| object.run(n) }
  end
  nil
end

LIMIT = 1
def helper = 1
def dependent = helper + LIMIT

# Throws the code of `dependent` away, by a new method and by a new constant in turn.
def invalidate(rounds)
  rounds.times do
    40.times { dependent }
    Object.send(:remove_method, :helper)
    Object.class_eval("def helper = 1", __FILE__, __LINE__)
    40.times { dependent }
    Object.const_set(:LIMIT, Object.send(:remove_const, :LIMIT))
  end
  nil
end

# Each leaves compiled code at a different instruction, given the largest small integer.
module Exiting
  HUGE = 2**70

  def self.plus(n) = n + 3
  def self.minus(n) = -9 - n
  def self.succ(n) = n.succ
  def self.shift(n) = n << 3
  def self.equal(n) = (n > 9 ? HUGE : n) == 3
  def self.once(n) = n > 9 && /#{n}/o
  def self.reopen(n) = n > 9 && class << self; end
  def self.define(n, object = Object.new) = n > 9 && def object.name() = nil
  def self.pick(n) = [1][n > 9 ? 0.0 : 0]
  def self.flip(n) = n > 9 && (true if (n > 1)..(n > 2))

  def self.unpack(n)
    return if n < 9

    first, *rest = n
    first || rest
  end

  def self.assign(n, &block)
    block = nil if n > 9
    block
  end
end

class Base
  def add(n) = n + 3
end

class Derived < Base
  def add(n) = super
end

def yielding(n) = yield(n)

# Compiled code takes up again after the exception, and either exits or returns.
def rescuing(n)
  Integer("x")
rescue ArgumentError
  n + 3
end

def breaking(items) = items.each { break 1 } + 1

# Called too seldom to be compiled, it enters compiled code in each way that there is.
def operate(rounds, n)
  derived = Derived.new
  one = [n]
  while (rounds -= 1) >= 0
    Exiting.plus(n)
    Exiting.minus(n) { nil }
    Exiting.succ(n)
    Exiting.shift(n)
    Exiting.equal(n)
    Exiting.once(n)
    Exiting.reopen(n)
    Exiting.pick(n)
    Exiting.unpack(n)
    Exiting.assign(n)
    Exiting.flip(n)
    Exiting.define(n)
    derived.add(n)
    one.each_index { n + 5 }
    yielding(n) { |x| x + 5 }
  end
end

def exceptions(rounds)
  rounds.times { rescuing(7) }
  rounds.times { rescuing(2**62 - 1) }
  rescuing(7) + breaking([1]) while (rounds -= 1) >= 0
end

def warm_up = operate(100, 7)
def side_exits(rounds) = operate(rounds, 2**62 - 1)

# A real program: parses Ruby's own library and renders its comments.
def rdoc(files)
  require "rdoc"
  require "rdoc/rdoc"
  require "tmpdir"
  sources = Dir[File.join(RbConfig::CONFIG["rubylibdir"], "net", "**", "*.rb")].sort.first(files)
  Dir.mktmpdir { |dir| RDoc::RDoc.new.document(["-q", "--ri", "-o", "#{dir}/out", *sources]) }
  nil
end

def in_ractors(count, &work)
  Warning[:experimental] = false
  Array.new(count) { Ractor.new(&work) }.each { _1.respond_to?(:value) ? _1.value : _1.take }
  nil
end

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

# Yields until the process has used this much more CPU.
def busy(seconds = 0.3)
  deadline = cpu_time + seconds
  yield while cpu_time < deadline
end

def count_down(n)
  n -= 1 while n > 0
end

# Runs nothing but simple instructions.
def spin = busy { count_down(100_000) }

# Exits exactly `exits` times, and sums a string of a given length after each.
def exit_between(exits, length)
  text = "x" * length
  exits.times do
    Exiting.assign(10)
    text.sum
  end
end
