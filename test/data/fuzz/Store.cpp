#include "runtime/data/store/Store.h"
#include "runtime/support/Error.h"
#include "test/data/Fixture.h"

using namespace gnnc;
using namespace gnnc::test;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  static const Folder Files;
  const auto Path =
      Files.write("store", {reinterpret_cast<const char *>(Data), Size});
  try {
    const data::Store Stored(Path);
    // A sound store can have many rows or zeros in few bytes. They only take
    // time.
    constexpr int64_t Most = 1000;
    Tables Own, AsFloats;
    for (const data::StoredTable &Table : Stored.directory()) {
      Own.push_back(Table.Shape);
      AsFloats.push_back(Table.Shape);
      for (const data::StoredField &Field : Table.Fields) {
        if (Field.Observed.Shape[0] > Most)
          return 0;
        Own.back().Fields.push_back(Field.Observed);
        AsFloats.back().Fields.push_back(
            filled(floats(Field.Observed.Name, Field.Observed.Shape[0]), 0));
      }
      if (Table.Rows > Most)
        return 0;
    }
    Files.load(Own, {.NeedSplit = {"node", "edge"}}, "store");
    Files.load(AsFloats, {}, "store");
    Stored.verify();
  } catch (const Error &) {
    // A refusal is the right answer to most inputs.
  }
  return 0;
}
