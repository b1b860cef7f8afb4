#include "runtime/feed/MemoryReport.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace gnnc {

std::string formatShape(std::span<const int64_t> Shape) {
  return fmt::format("[{}]", fmt::join(Shape, ", "));
}

std::string MemoryReport::Item::describe() const {
  return formatBytes(Bytes) + "  " + Name + " " + formatShape(Shape) +
         (Place.empty() ? "" : " at " + Place);
}

std::vector<MemoryReport::Item> MemoryReport::largest(size_t Count) const {
  std::vector<Item> Sorted = Items, Result;
  std::ranges::sort(Sorted, [](const Item &Left, const Item &Right) {
    return std::tie(Right.Bytes, Left.Name) < std::tie(Left.Bytes, Right.Name);
  });
  for (const Item &Next : Sorted)
    if (Result.size() < Count &&
        std::ranges::find(Result, Next) == Result.end())
      Result.push_back(Next);
  return Result;
}

std::string MemoryReport::describeShortage(size_t Needed,
                                           const std::string &Room) const {
  std::string Message = "this run needs " + formatBytes(Needed) +
                        " of memory (" + formatBytes(Parameters) +
                        " for parameters and their training state), but " +
                        Room + ". The largest values are:";
  for (const Item &Large : largest(6))
    Message += "\n  " + Large.describe();
  return Message;
}

} // namespace gnnc
