// What the data tests and fuzz targets share.

#ifndef GNNC_TEST_DATA_FIXTURE_H
#define GNNC_TEST_DATA_FIXTURE_H

#include "runtime/data/load/Load.h"

namespace gnnc::test {

using Fields = std::vector<plan::Field>;
using Tables = std::vector<plan::Table>;

plan::Field floats(std::string Name, int64_t Width = 1);
plan::Field category(std::string Name, int64_t Size, bool Names = false);
plan::Field timeField(std::string Name);
plan::Field label(plan::Field Field);
plan::Field filled(plan::Field Field, double Fill);
plan::Table graphs(std::string Name, Fields Own = {});
plan::Table nodes(std::string Name, Fields Own = {}, std::string Graphs = "");
plan::Table edges(std::string Name, std::string From, std::string To,
                  Fields Own = {});

/// A folder that is removed with its files.
class Folder {
public:
  using Files = std::vector<std::pair<std::string, std::string>>;

  explicit Folder(const Files &Contents = {});
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;
  ~Folder();

  const std::filesystem::path &path() const { return Path; }
  std::filesystem::path write(const std::string &Name,
                              std::string_view Bytes) const;
  std::string read(const std::string &Name) const;

  /// The `dump` of the folder, or of its file `Name`, as `Model` loads it. A
  /// refusal gives "error: " and the message, without the folder's path.
  std::string load(const Tables &Model, const data::LoadOptions &Options = {},
                   const std::string &Name = "") const;

private:
  std::filesystem::path Path;
};

/// Every value, as in "n: id=a|b x=1|2 split=train|; e: src=0 dst=1". Aborts if
/// the data breaks a promise of Dataset.h.
std::string dump(const data::Dataset &Data);

/// Loads `Bytes`, as the column `x` of three rows, as each kind of field.
void loadAsColumn(const std::string &Extension, std::string_view Bytes);

} // namespace gnnc::test

#endif
