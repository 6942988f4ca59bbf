# Turns each C++ block of some Markdown files into a function, or into a namespace if it is a whole
# program. Errors name the block's own lines.
BEGIN { print "#include \"manual/prelude.hpp\"" }
/^```cpp$/ { inside = 1; block = sprintf("#line %d \"%s\"\n", FNR + 1, FILENAME); next }
/^```$/ && inside {
  inside = 0
  printf(block ~ /\nint main\(/ ? "namespace program_%d {\n%s}\n" : "void snippet_%d() {\n%s}\n", ++count, block)
  next
}
inside { block = block (/^#include/ ? "" : $0) "\n" }
END { if (count == 0) print "#error no snippets" }
