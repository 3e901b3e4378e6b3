function adapter = my_hmm()
  % An adapter in Octave: crosscheck validate my_hmm.m
  % model.start and a sequence are rows, and symbols and states count from 1.
  adapter.FAMILIES = {'categorical'};
  adapter.log_likelihood = @log_likelihood;
  adapter.viterbi = @viterbi;
end

function score = log_likelihood(model, sequence)
  moves = log(model.transition);
  densities = log(model.emission.probs(:, sequence))';
  alpha = log(model.start) + densities(1, :);
  for t = 2:numel(sequence)
    alpha = log_sum(alpha' + moves) + densities(t, :);
  end
  score = log_sum(alpha');
end

function [path, score] = viterbi(model, sequence)
  moves = log(model.transition);
  densities = log(model.emission.probs(:, sequence))';
  pointers = zeros(size(densities));
  best = log(model.start) + densities(1, :);
  for t = 2:numel(sequence)
    [best, pointers(t, :)] = max(best' + moves, [], 1);
    best = best + densities(t, :);
  end
  path = zeros(size(sequence));
  [score, path(end)] = max(best);
  for t = numel(sequence):-1:2
    path(t - 1) = pointers(t, path(t));
  end
end

function total = log_sum(logs)
  % Of each column.
  top = max(logs, [], 1);
  top(top == -Inf) = 0;
  total = top + log(sum(exp(logs - top), 1));
end
