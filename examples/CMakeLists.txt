# Each example takes its run directory as an argument, and fails unless it does its job.
set(ringscribe_examples data_parallel evaluator map_benchmark reinforce)
foreach(example IN LISTS ringscribe_examples)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ringscribe::ringscribe)
endforeach()
add_executable(bandit bandit.c)
target_link_libraries(bandit PRIVATE ringscribe::c)
set(ringscribe_examples ${ringscribe_examples} bandit PARENT_SCOPE)
