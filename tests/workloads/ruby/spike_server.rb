# An HTTP server with a large heap. /spike collects it all; any other path makes a little garbage.
require "json"
require "socket"

def spike
  GC.start(full_mark: false) # so that no earlier collection is still under way
  before = GC.stat(:time)
  began = Time.now.to_f
  GC.start
  { began: began, ended: Time.now.to_f, seconds: (GC.stat(:time) - before) / 1000.0 }
end

HEAP = Array.new(2_000_000) { [_1] }.shuffle!
4.times { GC.start }
server = TCPServer.new("127.0.0.1", 0)
puts JSON.generate(port: server.addr[1])
$stdout.flush

loop do
  client = server.accept
  path = client.gets("\r\n\r\n").split[1]
  body = path == "/spike" ? spike : { made: Array.new(50_000) { _1.to_s }.size }
  client.write("HTTP/1.0 200 OK\r\n\r\n", JSON.generate(body))
  client.close
end
