#ifndef GNNC_RUNTIME_LIBRARY_CATEGORYNAMES_H
#define GNNC_RUNTIME_LIBRARY_CATEGORYNAMES_H

#include "runtime/data/Names.h"

#include <span>

namespace gnnc {

/// The names of a category in the order of their numbers, with an index. It has
/// none if the category goes by numbers.
class CategoryNames {
public:
  explicit CategoryNames(std::vector<std::string> Given = {})
      : All(std::move(Given)), Packed(All), Index(Packed) {}
  CategoryNames(const CategoryNames &) = delete;
  CategoryNames &operator=(const CategoryNames &) = delete;

  std::span<const std::string> all() const { return All; }
  /// The number, or -1.
  int32_t find(std::string_view Name) const { return Index.find(Name); }

private:
  std::vector<std::string> All;
  data::Names Packed;
  data::NameIndex Index;
};

} // namespace gnnc

#endif
