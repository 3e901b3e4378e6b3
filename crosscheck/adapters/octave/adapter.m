function offered = adapter()
  % Octave's statistics package. It has hmmviterbi, hmmgenerate and hmmestimate, but no hmmdecode or hmmtrain.
  if isempty(pkg('list', 'statistics'))
    error('Octave has no statistics package. To install it: apt-get install octave octave-statistics');
  end
  warning('off', 'Octave:shadowed-function');
  pkg('load', 'statistics');

  offered.PACKAGES = {'statistics'};
  offered.TIMEOUT = 60;
  offered.LIMITS.supervised.max_sequences = 1;
  offered.LIMITS.viterbi.max_steps = 20000;
  offered.BRIDGES.length = ['hmmviterbi copies every path at each step, so its time grows with the square of the ' ...
                            'length. The limit on steps is there to save that time, and is not the package''s.'];
  offered.BRIDGES.start = ['The functions begin in state 1, and move before the first emission. So an extra ' ...
                           'state 1 emits nothing, is never entered, and has the start as its row of transitions.'];
  offered.BRIDGES.supervised = ['hmmestimate gets the pseudocount as pseudotransitions and pseudoemissions, ' ...
                                'which also tell it the numbers of states and symbols.'];
  offered.viterbi = @viterbi;
  offered.sample = @sample;
  offered.supervised = @supervised;
end

function [moves, outputs] = with_extra_state(start, transition, probs)
  moves = [0, start; zeros(numel(start), 1), transition];
  outputs = [zeros(1, size(probs, 2)); probs];
end

function path = viterbi(model, sequence)
  [moves, outputs] = with_extra_state(model.start, model.transition, model.emission.probs);
  path = hmmviterbi(sequence, moves, outputs) - 1;
end

function draws = sample(model, steps, count, seed)
  [moves, outputs] = with_extra_state(model.start, model.transition, model.emission.probs);
  rand('state', seed);
  draws = cell(1, count);
  for n = 1:count
    [sequence, states] = hmmgenerate(steps, moves, outputs);
    draws{n} = {sequence, states - 1};
  end
end

function model = supervised(model, sequences, paths, pseudocount)
  counts = @(table) repmat(pseudocount, size(table));
  [moves, outputs] = with_extra_state(counts(model.start), counts(model.transition), counts(model.emission.probs));
  [moves, outputs] = hmmestimate(sequences{1}, paths{1} + 1, 'pseudotransitions', moves, 'pseudoemissions', outputs);
  model.start = moves(1, 2:end);
  model.transition = moves(2:end, 2:end);
  model.emission.probs = outputs(2:end, :);
end
