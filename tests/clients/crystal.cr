# Parked and running fibers, growing arrays, weak references and finalizers.
# With -Dpreview_mt the fibers run on several threads.
require "weak_ref"

class Node
  getter value : Int32
  getter rest : Node?

  def initialize(@value, @rest)
  end

  def sum : Int64
    total, node = 0_i64, self
    while node
      total += node.value
      node = node.rest
    end
    total
  end
end

class Mortal
  @@deaths = Atomic(Int32).new(0)

  def finalize
    @@deaths.add(1)
  end

  def self.deaths
    @@deaths.get
  end
end

FIBERS = 40
sums = Channel(Int64).new

FIBERS.times do |fiber|
  spawn do
    # Only this fiber's stack holds the list.
    list = (1..1000).reduce(Node.new(fiber, nil)) { |rest, value| Node.new(value, rest) }
    letters = 0_i64
    40.times do |round|
      words = [] of String
      200.times { |number| words << "x" * (number + round) }
      Fiber.yield
      letters += words.sum(&.count('x').to_i64) if round % 20 == 0
      GC.collect if round == fiber
    end
    sums.send(list.sum + letters)
  end
end

puts "sum: #{Array.new(FIBERS) { sums.receive }.sum}"

kept = Array.new(100) { Mortal.new }
strong = kept.map { |mortal| WeakRef.new(mortal) }
weak = Array.new(1000) { WeakRef.new(Mortal.new) }
3.times { GC.collect }

puts "live references stay: #{strong.map(&.value) == kept}"
puts "dead references vanish: #{weak.count(&.value) < 100}"
puts "finalizers run: #{(900..1000).includes?(Mortal.deaths)}"
puts "kept: #{kept.size}"
