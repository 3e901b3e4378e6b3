% hmmviterbi scores a transition after the last output, so its path is not always the most likely one.
pkg load statistics

transprob = [0.5, 0.5; 0.1, 0.9];
outprob = [0.6, 0.4; 0.4, 0.6];
got = hmmviterbi (1, transprob, outprob);

% From state 1 at step 0, the path [1] has the probability 0.5 * 0.6 = 0.3, and the path [2] has 0.5 * 0.4 = 0.2.
right = 1;

printf ("got %d\nright %d\n", got, right);
exit (double (got != right));
