project('in_c', 'c', default_options: ['c_std=c99'])
executable('bandit', 'bandit.c', dependencies: dependency('ringscribe'))
