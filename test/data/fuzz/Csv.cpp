#include "test/data/Fixture.h"

using namespace gnnc::test;

/// The input is a node table and then, after a form feed, an edge table.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  static const Folder Files;
  const std::string_view Text(reinterpret_cast<const char *>(Data), Size);
  const size_t Break = Text.find('\f');
  Files.write("n.csv", Text.substr(0, Break));
  Files.write("e.csv", Text.substr(Break + 1));
  Files.load({nodes("n", {filled(floats("x", 2), 0), label(category("y", 4)),
                          label(timeField("t"))}),
              edges("e", "n", "n", {floats("w")})},
             {.NeedSplit = {"n", "e"}});
  Files.load({graphs("g"), nodes("n", {}, "g"), nodes("other"),
              edges("e", "n", "other")});
  return 0;
}
