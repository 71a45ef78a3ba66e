// Prints one JSON line when it is ready, and one for each command on standard input:
//
//   churn N          allocate N million objects, of which some grow old
//   litter N         allocate N million arrays that all die young
//   requests N       parse, change and print N thousand JSON documents
//   collect N        force N full collections
//   compile N        make N new functions hot
//   deopt N          fall out of optimised code: 3N times eagerly and N times lazily
//   mix N            all of the above
//   workers N        mix in N new worker threads and in this one, all at once
//   typescript PATH  type-check with the TypeScript compiler at PATH
//
// Between commands it blocks in read(), so no timer or task of V8's runs. V8 traces to standard
// output, so ANSWER_FD can name another descriptor for the answers.
'use strict';

const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const v8 = require('node:v8');
const vm = require('node:vm');
const { Worker, isMainThread } = require('node:worker_threads');

if (isMainThread) {
  v8.setFlagsFromString('--allow-natives-syntax');
  v8.setFlagsFromString('--expose-gc');
}
const gc = vm.runInNewContext('gc');

let serial = 0;
let kept = [];

// The serial number keeps V8's cache of sources from handing back a function it has seen.
const fresh = (source) => new Function(`/* ${serial++} */ ${source}`)();

function churn(millions) {
  for (let i = 0; i < millions * 1e6; i++) {
    const item = { id: i, tags: [i] };

    if (kept.length >= 300000) kept = [];
    if (i % 2) kept.push(item);
  }
}

function litterThousand() {
  let array;

  for (let i = 0; i < 1000; i++) (array = new Array(20))[0] = i;
  return array;
}

function litter(millions) {
  for (let i = 0; i < millions * 1000; i++) kept = litterThousand();
}

function request(body) {
  const { lines } = JSON.parse(body);

  return JSON.stringify(lines.filter((line) => line.price % 3).sort((a, b) => b.price - a.price));
}

function requests(thousands) {
  const lines = Array.from({ length: 50 }, (_, i) => ({ name: `item ${i}`, price: (i * 37) % 50 }));
  const body = JSON.stringify({ lines });

  for (let i = 0; i < thousands * 1000; i++) kept[i % 1000] = request(body);
}

function collect(count) {
  for (let i = 0; i < count; i++) gc();
}

function compile(count) {
  for (let i = 0; i < count; i++) {
    const hash = fresh('return (n) => { let h = 0; while (n--) h = (h * 31 + n) | 0; return h; }');

    for (let call = 0; call < 3000; call++) hash(100);
  }
}

function optimised(source, argument) {
  return fresh(`
    const f = ${source};
    %PrepareFunctionForOptimization(f); f(${argument}); f(${argument});
    %OptimizeFunctionOnNextCall(f); f(${argument});
    return f;`);
}

function deopt(count) {
  for (let i = 0; i < count; i++) {
    optimised('(point) => point.x', '{ x: 1 }')({ y: 1, x: 1 });
    optimised('(n) => n + 1', '1')('one');
    optimised('(n) => n * n', '2')(1 << 20);
    optimised('function self(now) { if (now >= 0) %DeoptimizeFunction(now ? self : isNaN); }', '0')(1);
  }
}

function mix(rounds) {
  for (let i = 0; i < rounds; i++) {
    churn(3);
    compile(10);
    deopt(5);
    collect(2);
  }
}

async function workers(count) {
  const exits = Array.from({ length: count }, () => once(new Worker(__filename), 'exit'));

  mix(1);
  await Promise.all(exits);
}

// The compiler checks its own declarations, and the standard library's.
function typescript(directory) {
  const ts = require(directory);
  const program = ts.createProgram([path.join(directory, 'lib/typescript.d.ts')], {
    target: ts.ScriptTarget.ES2022,
    types: [],
  });

  return { errors: ts.getPreEmitDiagnostics(program).length };
}

function readLine() {
  const byte = Buffer.alloc(1);
  const bytes = [];

  while (fs.readSync(0, byte) === 1) {
    if (byte[0] === 10) return Buffer.from(bytes).toString();
    bytes.push(byte[0]);
  }
  return null;
}

async function serve() {
  const commands = { churn, litter, requests, collect, compile, deopt, mix, workers, typescript };
  const answer = (value) =>
    fs.writeSync(Number(process.env.ANSWER_FD ?? 1), `${JSON.stringify(value)}\n`);

  answer({ pid: process.pid, version: process.versions.node });
  for (let line; (line = readLine()) !== null; ) {
    const [, name, argument] = line.match(/^(\w+) ?(.*)$/);
    const result = await commands[name](argument || 1);
    const { user, system } = process.cpuUsage();

    answer({ ...result, cpu: (user + system) / 1e6 });
  }
}

if (isMainThread) serve();
else mix(1);
