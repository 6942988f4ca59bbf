FLAGS = -pedantic -Wall -Wextra -Werror $(shell pkg-config --cflags ringscribe)
LIBS = $(shell pkg-config --libs ringscribe)

all: bandit old_cpp no_exceptions

bandit: bandit.c
	$(CC) -std=c99 $(FLAGS) $< $(LIBS) -o $@

old_cpp: old_cpp.cpp
	$(CXX) -std=c++11 -fno-exceptions -fno-rtti $(FLAGS) $< $(LIBS) -o $@

no_exceptions: no_exceptions.cpp
	$(CXX) -std=c++20 -fno-exceptions $(FLAGS) $< $(LIBS) -o $@
