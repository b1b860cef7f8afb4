// What the runtime's tests share: devices, and random graphs with a plan that
// has every kind of set, map and input.

#ifndef GNNC_TEST_RUNTIME_SAMPLES_H
#define GNNC_TEST_RUNTIME_SAMPLES_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/feed/FixedInputs.h"

#include <gtest/gtest.h>

namespace gnnc::test {

/// Runs on "cpu" and "cuda". An absent GPU skips, unless GNNC_REQUIRE_CUDA is
/// set.
class OnEveryDevice : public testing::TestWithParam<const char *> {
protected:
  void SetUp() override;

  template <typename T> DeviceBuffer put(const std::vector<T> &Values) {
    return DeviceBuffer::holding(*Target, Values, "a test");
  }
  template <typename T> std::vector<T> get(Address From, size_t Count) {
    std::vector<T> Values(Count);
    Target->download(Values.data(), From, Count * sizeof(T));
    return Values;
  }

  std::unique_ptr<Device> Target;
};

#define GNNC_TEST_ON_EVERY_DEVICE(Suite)                                       \
  INSTANTIATE_TEST_SUITE_P(Devices, Suite, testing::Values("cpu", "cuda"),     \
                           [](const auto &Info) { return Info.param; })

enum SampleTable : uint8_t { MolTable, AtomTable, BondTable };

inline constexpr SetId Mols{0}, Atoms{1}, Bonds{2}, Kinds{3}, Undirected{4},
    NoLoops{5}, Looped{6}, LoopedUndirected{7}, Members{8}, SourceKinds{9};

/// Graphs of 0 to 7 atoms with duplicate bonds and loops, whose tables are
/// shuffled. Bonds have a category "kind" and two floats "w".
struct Sample {
  Sample(uint32_t Seed, int32_t Graphs);

  /// The number of a map that the plan has.
  MapId map(plan::MapKind Kind, SetId From) const;
  /// Has the compiler complete a program, which becomes one of the plan's.
  plan::Program complete(plan::Program Program);

  plan::Plan Plan;
  data::Dataset Data;
  /// Inputs of every kind on every map and set, and no steps.
  plan::Program Inputs;
};

plan::Buffer listInput(const plan::Plan &Plan, int List);

template <typename T> std::vector<T> copyOf(std::span<const T> Values) {
  return {Values.begin(), Values.end()};
}

/// The calls of operator new so far.
size_t allocationCount();

} // namespace gnnc::test

#endif
