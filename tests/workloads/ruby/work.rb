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

# Each is compiled for small integers, and so exits at its operator when given anything else.
module Operators
  SYMBOLS = %w[+ - * % < <= > >= & | == !=].freeze
  NAMES = %i[plus minus mult mod lt le gt ge bit_and bit_or eq neq].freeze
  NAMES.zip(SYMBOLS) do |name, symbol|
    module_eval("def self.#{name}(a, b) = a #{symbol} b", __FILE__, __LINE__)
  end
end

class Base
  def add(a, b) = a + b
end

class Derived < Base
  def add(a, b) = super
end

def subtract_in_block(a, b) = a - b
def yielding(a) = yield(a)

# Called once, so it stays interpreted, and enters compiled code in each way that there is.
def operate(rounds, a)
  derived = Derived.new
  one = [a]
  i = 0
  while (i += 1) <= rounds
    Operators.plus(a, 3)
    Operators.minus(a, 3)
    Operators.mult(a, 3)
    Operators.mod(a, 3)
    Operators.lt(a, 3)
    Operators.le(a, 3)
    Operators.gt(a, 3)
    Operators.ge(a, 3)
    Operators.bit_and(a, 3)
    Operators.bit_or(a, 3)
    Operators.eq(a, 3)
    Operators.neq(a, 3)
    derived.add(a, 3)
    subtract_in_block(a, 3) { nil }
    one.each { |x| x * 5 }
    yielding(a) { |x| x & 5 }
  end
end

def warm_operators = operate(100, 7)
def side_exits(rounds) = operate(rounds, 2**70)

# A real program: parses Ruby's own library and renders its comments.
def rdoc(files)
  require "rdoc"
  require "rdoc/rdoc"
  require "tmpdir"
  sources = Dir[File.join(RbConfig::CONFIG["rubylibdir"], "net", "**", "*.rb")].sort.first(files)
  Dir.mktmpdir { |dir| RDoc::RDoc.new.document(["-q", "--ri", "-o", "#{dir}/out", *sources]) }
  nil
end
