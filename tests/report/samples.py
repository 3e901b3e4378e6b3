CHECKS = ["log_likelihood", "viterbi", "em_step"]
FIXTURES = ["earthquakes-*", "nile-regimes", "ice-cream-diary", "steps-800", "lost-mass-slowly"]

# Markup for HTML, Markdown, rich, a terminal, Jinja, matplotlib and Python, all at once.
ODD = (
    "</script><img src=x onerror=alert(1)> | [link](http://example.test) **bold** `tick` ``` [red]{{ 7 * 7 }} $x^$"
    " \x1b[2J '''\"\"\"\nraise SystemExit('injected')\n# ünï 见 www.example.test"
)
ODD_NAME = "<i>a|b & [x](y) `z` _w_ $(v)"
ADAPTER = f"""
BRIDGES = {{{ODD!r}: {ODD!r}}}

def log_likelihood(model, sequence):
    raise ValueError({ODD!r})

def posteriors(model, sequence):
    return {ODD!r}

def viterbi(model, sequence):
    return [1] * len(sequence)
"""


def renamed(run, library):
    return type(run).model_validate_json(run.to_json().replace("hmmlearn", library))
