% Speaks the protocol for an adapter in Octave: octave worker.m ADAPTER OPTIONS_JSON
%
% The adapter is a function that returns a struct of function handles, named as the operations, and of constants.
% Symbols and states count from 1 on its side. It declines with error('crosscheck:unsupported', REASON).
%
% A script's functions hide any others of the same name, so these all begin with kit_.
1;

function kit_serve(file, settings)
  crash_dumps_octave_core(false);
  while true
    try
      line = input('', 's');  % fgetl looks past the newline, and so would wait for the next request
    catch
      return
    end
    request = kit_members(line);
    try
      operation = kit_read(request.operation);
      if strcmp(operation, 'hello')
        adapter = kit_load(file, kit_read(settings));
        body = ['"value":' kit_write(kit_declare(adapter, kit_read(request.operations, 'operations')), 0)];
      else
        body = ['"value":' kit_call(adapter, operation, request)];
      end
    catch failure
      body = kit_failure(failure);
    end
    fprintf('\n{"id":%s,%s}\n', request.id, body);  % the first newline ends whatever the adapter printed
    fflush(stdout);
  end
end

function adapter = kit_load(file, settings)
  [folder, name] = fileparts(make_absolute_filename(file));
  if ~isvarname(name)
    error('%s is not a name that a function can have. Rename the file.', name);
  end
  cd(folder);  % the current folder comes before the path
  addpath(folder);
  advice = 'The file must begin with `function adapter = %s()`, and return one struct of handles and constants.';
  try
    takes_settings = nargin(name) ~= 0;
    given = nargout(name);
  catch failure
    error(['%s\n' advice], failure.message, name);
  end
  adapter = [];
  if given && takes_settings
    adapter = feval(name, settings);
  elseif given
    adapter = feval(name);
  end
  if ~(isstruct(adapter) && isscalar(adapter))
    error(advice, name);
  end
end

function declared = kit_declare(adapter, operations)
  declared = struct('protocol', 1, 'operations', struct(), 'uncalled', {{}}, 'packages', struct());
  for field = fieldnames(adapter)'
    name = field{1};
    value = adapter.(name);
    if ismember(name, operations)
      declared.operations.(name) = kit_options_of(adapter, name);
    elseif isa(value, 'function_handle')
      declared.uncalled{end + 1} = name;
    elseif ismember(name, {'FAMILIES', 'COVARIANCE_TYPES', 'TRANSITIONS', 'CONVENTIONS'})
      declared.(lower(name)) = cellstr(value);
    elseif ismember(name, {'DTYPE', 'END', 'MISSING', 'LIMITS', 'BRIDGES', 'TIMEOUT'})
      declared.(lower(name)) = value;
    elseif strcmp(name, 'PACKAGES')
      for package = reshape(cellstr(value), 1, [])
        for found = pkg('list', package{1})
          declared.packages.(package{1}) = found{1}.version;
        end
      end
    end
  end
  declared.packages.octave = version();
end

function names = kit_options_of(adapter, operation)
  names = {};
  if isfield(adapter, 'OPTIONS') && isfield(adapter.OPTIONS, operation)
    names = cellstr(adapter.OPTIONS.(operation));
  end
end

function text = kit_call(adapter, operation, request)
  [model, forms] = kit_read(request.model);
  if ~isfield(model, 'end')
    model.('end') = [];
  end
  data.is_flat = strcmp(model.emission.family, 'categorical');
  data.is_symbol = kit_symbol_columns(model.emission, forms.emission);
  texts = kit_members(request.('arguments'));
  data.is_several = isfield(texts, 'sequences');
  values = [{model}; struct2cell(kit_arguments(texts, data))];
  if ~isempty(kit_options_of(adapter, operation))
    values{end + 1} = kit_arguments(kit_members(request.options), data);
  end

  [form, most] = kit_answer_form(operation, forms, data);
  handle = adapter.(operation);
  outputs = cell(1, min(most, kit_outputs_of(handle)));
  [outputs{:}] = handle(values{:});
  answer = outputs;
  if isscalar(outputs)
    answer = outputs{1};
  end
  if isnumeric(answer) && ismember(operation, {'posterior_sample', 'batch_viterbi'})
    answer = num2cell(answer, 2);
  end
  text = kit_write(answer, form);
end

function count = kit_outputs_of(handle)
  try
    count = max(nargout(handle), 1);
  catch
    count = 1;  % a compiled function does not say
  end
end

function body = kit_failure(failure)
  if strcmp(failure.identifier, 'crosscheck:unsupported')
    body = ['"unsupported":' jsonencode(failure.message)];
    return
  end
  frames = '';
  for frame = reshape(failure.stack, 1, [])
    if ~strncmp(frame.name, 'kit_', 4) && ~strcmp(frame.file, [mfilename('fullpath') '.m'])
      frames = [frames sprintf('  at %s (%s:%d)\n', frame.name, frame.file, frame.line)];
    end
  end
  type = 'Error';
  if strcmp(failure.identifier, 'Octave:undefined-function')
    type = 'NameError';  % a slip, which must not count as refusing invalid input
  end
  body = ['"error":' jsonencode(struct('type', type, 'message', failure.message, 'traceback', frames))];
end

% Arguments

function is_symbol = kit_symbol_columns(emission, forms)
  % One flag for each feature.
  if isfield(emission, 'parts')
    is_symbol = cell2mat(cellfun(@kit_symbol_columns, emission.parts, forms.parts, 'UniformOutput', false));
  elseif strcmp(emission.family, 'categorical')
    is_symbol = true;
  else
    names = fieldnames(emission);
    names = names(structfun(@isnumeric, emission) & ~ismember(names, {'weights', 'lag_weights', 'covariances'}));
    is_symbol = false(1, size(emission.(names{1}), forms.(names{1})));
  end
end

function values = kit_arguments(texts, data)
  values = struct();
  for name = fieldnames(texts)'
    values.(name{1}) = kit_argument(texts.(name{1}), name{1}, data);
  end
end

function value = kit_argument(text, name, data)
  each = @(name, data) cellfun(@(item) kit_argument(item, name, data), kit_items(text), 'UniformOutput', false);
  if data.is_several && ismember(name, {'inputs', 'known_states'})
    value = each(name, setfield(data, 'is_several', false));
    return
  end
  switch name
    case {'sequence', 'values'}
      value = kit_sequence(text, data);
    case 'sequences'
      value = each('sequence', data);
    case 'batch'
      rows = each('sequence', data);
      if ~data.is_flat
        rows = cellfun(@(row) reshape(row, [1 size(row)]), rows, 'UniformOutput', false);
      end
      value = cat(1, rows{:});
    case {'path', 'labels'}
      value = kit_read(text) + 1;
    case {'paths', 'known_states'}
      value = each('path', data);
    case {'transitions', 'rivals'}
      value = each('', data);
    otherwise
      value = kit_read(text, name);
  end
end

function sequence = kit_sequence(text, data)
  % A row of symbols, or a row for each step. NaN is missing.
  if data.is_flat
    sequence = kit_numbers(text) + 1;
    return
  end
  is_outer = kit_depth(text) == 1;
  steps = 1 + nnz(is_outer & text == ',');
  gaps = strfind(text, 'null');
  text(gaps(is_outer(gaps))) = '#';
  text = strrep(text, '#ull', repmat('NaN ', size(data.is_symbol)));
  sequence = reshape(kit_numbers(text), [], steps)';
  sequence(:, data.is_symbol) = sequence(:, data.is_symbol) + 1;
end

% Reading JSON. jsondecode can miss a number's last digit, so it is given only strings.

function [value, form] = kit_read(text, name)
  % `form` is an array's number of axes, which a matrix forgets when a size is 1; or a struct or cell of those.
  form = 0;
  if nargin > 1 && ismember(name, {'states', 'symbols', 'frozen', 'operations'})
    value = cellfun(@jsondecode, kit_items(text), 'UniformOutput', false);
  elseif nargin > 1 && strcmp(name, 'parts')
    [value, form] = cellfun(@kit_read, kit_items(text), 'UniformOutput', false);
  elseif text(1) == '{'
    [value, form] = deal(struct());
    members = kit_members(text);
    for key = fieldnames(members)'
      if ~strcmp(members.(key{1}), 'null')
        [value.(key{1}), form.(key{1})] = kit_read(members.(key{1}), key{1});
      end
    end
  elseif text(1) == '"'
    value = jsondecode(text);
  elseif strcmp(text, 'null')
    value = [];
  else
    value = kit_numbers(text);
    depths = kit_depth(text);
    form = max(depths);
    if form > 1
      counts = [sum(reshape(depths(text == '['), [], 1) == 1:form, 1), numel(value)];
      sizes = counts(2:end) ./ counts(1:end - 1);
      value = permute(reshape(value, fliplr(sizes)), form:-1:1);
    end
  end
end

function numbers = kit_numbers(text)
  text(text == '[' | text == ']' | text == ',' | text == '"') = ' ';
  numbers = reshape(sscanf(strrep(text, 'null', 'NaN'), '%f'), 1, []);
end

function depths = kit_depth(text)
  depths = cumsum((text == '[' | text == '{') - (text == ']' | text == '}'));
end

function items = kit_items(text)
  % The texts in an array; or those in an object, with its keys and values in turn.
  bare = regexprep(text, '\\.', '  ');
  bare(mod(cumsum(bare == '"'), 2) == 1) = ' ';
  cuts = [1, find((bare == ',' | bare == ':') & kit_depth(bare) == 1), numel(text)];
  items = arrayfun(@(from, to) strtrim(text(from + 1:to - 1)), cuts(1:end - 1), cuts(2:end), 'UniformOutput', false);
  items = items(~cellfun('isempty', items));
end

function members = kit_members(text)
  items = kit_items(strtrim(text));
  members = struct();
  for n = 1:2:numel(items)
    members.(jsondecode(items{n})) = items{n + 1};
  end
end

% Writing JSON

function [form, most] = kit_answer_form(operation, model, data)
  % `most` is the number of parts that the function may give as separate outputs.
  path = @(states) kit_write(double(states) - 1, 1);
  most = 1;
  switch operation
    case {'log_likelihood', 'likelihood', 'markov_chain'}
      form = 0;
    case {'stationary', 'batch_log_likelihood'}
      form = 1;
    case 'batch_posteriors'
      form = 3;
    case {'viterbi', 'posterior_decode'}
      [form, most] = deal({path, 0}, 2);
    case {'n_best', 'batch_viterbi', 'posterior_sample'}
      form = {{path, 0}};
    case 'sample'
      form = {{@(steps) kit_write(double(steps) - data.is_symbol, 2 - data.is_flat), path}};
    case 'higher_order'
      [form, most] = deal({0, path, 2}, 3);
    case 'information_criteria'
      [form, most] = deal(1, 2);
    case 'default_fit'
      [form, most] = deal({model, 0}, 2);
    case 'variational_step'
      belief = struct('start', 1, 'transition', 2, 'probs', 2, 'means', 2, 'scatters', 3);
      [form, most] = deal({belief, 0}, 2);
    case {'em_step', 'fit', 'supervised', 'viterbi_step', 'gradient', 'standard_errors', 'round_trip', ...
          'batch_em_step', 'discriminative_step'}
      form = {setfield(model, 'end', 1)};
    otherwise
      form = 2;
  end
end

function text = kit_write(value, form)
  % A form is as from kit_read, or a function that writes. The last form in a cell serves all further items.
  if iscell(value)
    if ~isvector(value) && ~isempty(value)
      value = num2cell(value, 2);
    end
    if isnumeric(form)
      form = {max(form - 1, 0)};
    elseif ~iscell(form)
      form = {form};
    end
    items = arrayfun(@(n) kit_write(value{n}, form{min(n, end)}), 1:numel(value), 'UniformOutput', false);
    text = ['[' strjoin(items, ',') ']'];
  elseif isstruct(value) && ~isscalar(value)
    text = kit_write(num2cell(value), form);
  elseif iscell(form)
    text = kit_write(value, form{1});
  elseif isstruct(value)
    items = {};
    for key = fieldnames(value)'
      item = value.(key{1});
      item_form = 0;
      if isfield(form, key{1})
        item_form = form.(key{1});
      end
      if ~(isnumeric(item) && isempty(item))
        items{end + 1} = [jsonencode(key{1}) ':' kit_write(item, item_form)];
      end
    end
    text = ['{' strjoin(items, ',') '}'];
  elseif ischar(value) || (islogical(value) && isscalar(value) && isequal(form, 0))
    text = jsonencode(value);
  elseif ~(isnumeric(value) || islogical(value))
    text = ['"<' class(value) '>"'];
  elseif any(imag(value(:)))
    text = '"<complex>"';  % such as the log of a negative number
  elseif isa(form, 'function_handle')
    text = form(value);
  else
    text = kit_array(full(real(double(value))), form);
  end
end

function text = kit_array(array, axes)
  % An array of another shape than was expected goes as it is, so that the report can say so.
  if isempty(array)
    text = '[]';
    return
  end
  if ~isnumeric(axes)
    axes = 0;
  end
  sizes = [size(array), ones(1, axes - ndims(array))];
  if axes < 2 && isvector(array)
    sizes = numel(array);
  end
  item = '%.17g';
  for count = fliplr(sizes(2:end))
    item = ['[' repmat([item ','], 1, count - 1) item ']'];
  end
  array(isnan(array)) = NaN;  % NA is printed in another way
  text = sprintf([item ','], permute(array, ndims(array):-1:1));
  text = strrep(strrep(text, '-0,', '-0.0,'), '-0]', '-0.0]');
  text = strrep(strrep(strrep(text(1:end - 1), 'NaN', '"nan"'), '-Inf', '"-inf"'), 'Inf', '"inf"');
  if axes > 0 || ~isscalar(array)
    text = ['[' text ']'];
  end
end

words = argv();
kit_serve(words{:});
