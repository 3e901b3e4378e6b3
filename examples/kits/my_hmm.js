// An adapter in JavaScript: crosscheck validate my_hmm.js
// The model is plain JSON, and symbols and states count from 0.

const argmax = (values) => values.reduce((best, value, i) => (value > values[best] ? i : best), 0);
const max = (values) => values[argmax(values)];

function logSum(values) {
  const top = max(values);
  return top === -Infinity ? top : top + Math.log(values.reduce((sum, value) => sum + Math.exp(value - top), 0));
}

const waysInto = (model, scores, j) => scores.map((score, i) => score + Math.log(model.transition[i][j]));
const emitting = (model, scores, symbol) => scores.map((score, j) => score + Math.log(model.emission.probs[j][symbol]));

function log_likelihood(model, sequence) {
  let alpha = emitting(model, model.start.map(Math.log), sequence[0]);
  for (const symbol of sequence.slice(1)) {
    const arriving = alpha.map((_, j) => logSum(waysInto(model, alpha, j)));
    alpha = emitting(model, arriving, symbol);
  }
  return logSum(alpha);
}

function viterbi(model, sequence) {
  let best = emitting(model, model.start.map(Math.log), sequence[0]);
  const pointers = [];
  for (const symbol of sequence.slice(1)) {
    const ways = best.map((_, j) => waysInto(model, best, j));
    pointers.push(ways.map(argmax));
    best = emitting(model, ways.map(max), symbol);
  }
  const path = [argmax(best)];
  while (pointers.length) path.push(pointers.pop()[path.at(-1)]);
  return [path.reverse(), max(best)];
}

module.exports = { FAMILIES: ["categorical"], log_likelihood, viterbi };
