// Typed positions in the lists of a plan.

#ifndef GNNC_RUNTIME_ABI_IDS_H
#define GNNC_RUNTIME_ABI_IDS_H

#include <compare>
#include <cstdint>
#include <ranges>
#include <vector>

namespace gnnc::plan {

/// Marks an absence, as an Id or as the position -1.
inline constexpr struct Nothing {
  constexpr operator int() const { return -1; }
} None;

/// The position of a `T` in its list. It is true unless it is None.
template <typename T> struct Id {
  constexpr Id(Nothing = None) {}
  constexpr explicit Id(int64_t Position)
      : Number(static_cast<int>(Position)) {}

  constexpr explicit operator bool() const { return Number >= 0; }
  auto operator<=>(const Id &) const = default;

  int Number = -1;
};

/// A `Value` for each `T`, which only the Id of a `T` can index.
template <typename T, typename Value = T>
class ById : public std::vector<Value> {
  using List = std::vector<Value>;

public:
  using List::List;

  decltype(auto) operator[](Id<T> At) { return List::operator[](At.Number); }
  decltype(auto) operator[](Id<T> At) const {
    return List::operator[](At.Number);
  }

  auto ids() const {
    return std::views::iota(int64_t{0}, std::ssize(*this)) |
           std::views::transform([](int64_t Number) { return Id<T>(Number); });
  }
  Id<T> add(Value New) {
    List::push_back(std::move(New));
    return Id<T>(std::ssize(*this) - 1);
  }
};

struct Set;
struct Map;
struct Buffer;

} // namespace gnnc::plan

namespace gnnc {

using SetId = plan::Id<plan::Set>;
using MapId = plan::Id<plan::Map>;
using BufferId = plan::Id<plan::Buffer>;

template <typename Value> using PerSet = plan::ById<plan::Set, Value>;
template <typename Value> using PerBuffer = plan::ById<plan::Buffer, Value>;

} // namespace gnnc

#endif
