// A worker in JavaScript: crosscheck validate --command "node worker.js"
// It reads one JSON request a line, and writes one JSON reply a line. docs/formats.md has the protocol.
const readline = require("node:readline");

const argmax = (values) => values.reduce((best, value, i) => (value > values[best] ? i : best), 0);

function logSum(values) {
  const top = values[argmax(values)];
  return top === -Infinity ? top : top + Math.log(values.reduce((sum, value) => sum + Math.exp(value - top), 0));
}

// One column of log scores for each step. `combine` merges the ways into a state.
function trellis(model, sequence, combine) {
  const columns = [];
  for (const symbol of sequence) {
    const arriving = (j) => (columns.length ? combine(waysInto(model, columns.at(-1), j)) : Math.log(model.start[j]));
    columns.push(model.start.map((_, j) => arriving(j) + Math.log(model.emission.probs[j][symbol])));
  }
  return columns;
}

const waysInto = (model, column, j) => column.map((score, i) => score + Math.log(model.transition[i][j]));

const operations = {
  hello: () => ({ protocol: 1, operations: ["log_likelihood", "viterbi"], families: ["categorical"] }),

  log_likelihood: (model, { sequence }) => logSum(trellis(model, sequence, logSum).at(-1)),

  viterbi(model, { sequence }) {
    const columns = trellis(model, sequence, (ways) => ways[argmax(ways)]);
    const last = columns.pop();
    const path = [argmax(last)];
    while (columns.length) path.push(argmax(waysInto(model, columns.pop(), path.at(-1))));
    return [path.reverse(), last[argmax(last)]];
  },
};

// JSON has no infinity or NaN, so the protocol spells them as strings.
const spelt = (_, value) =>
  typeof value !== "number" || Number.isFinite(value) ? value : value > 0 ? "inf" : value < 0 ? "-inf" : "nan";

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  let reply;
  try {
    reply = { value: operations[request.operation](request.model, request.arguments) };
  } catch (error) {
    reply = { error: { type: error.name, message: error.message, traceback: error.stack } };
  }
  console.log(JSON.stringify({ id: request.id, ...reply }, spelt));
});
