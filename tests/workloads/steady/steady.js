// Prints the same checksum for ever, from work that collects, compiles and deoptimises.
'use strict';

const { writeSync } = require('node:fs');

for (let round = 0; ; round++) {
  const scale = new Function('n', `return (n.value * n.value) % 1009; // ${round}`);
  const nodes = Array.from({ length: 200000 }, (_, i) => ({ value: i < 190000 ? i : i + 0.5 }));
  writeSync(1, `${nodes.reduce((sum, node) => sum + scale(node), 0)}\n`);
}
