"""Prints the same checksum for ever, from work that makes cycles for the collector."""
while True:
    nodes = [{"value": i * i % 1009} for i in range(20_000)]
    for node, following in zip(nodes, nodes[1:] + nodes[:1]):
        node["next"] = following
    print(sum(node["next"]["value"] for node in nodes), flush=True)
