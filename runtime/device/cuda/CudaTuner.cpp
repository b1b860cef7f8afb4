#include "runtime/device/cuda/CudaTuner.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/support/Integers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace gnnc::cuda {

static std::optional<uint64_t> forcedVariant() {
  const char *Setting = std::getenv("GNNC_CUDA_VARIANT");
  if (!Setting || !*Setting)
    return std::nullopt;
  uint64_t Number = 0;
  if (!parseExactly(Setting, Number))
    throw UsageError("GNNC_CUDA_VARIANT must be a whole number, not " +
                     quote(Setting));
  return Number;
}

static int variantCount(const StepUse &Use) {
  return std::max(static_cast<int>(Use.described().Variants.size()), 1);
}

/// The kernel and a class of sizes, each four times the one before.
static std::string choiceKey(const StepUse &Use) {
  return fmt::format("{} {}", Use.described().Kernel,
                     std::bit_width(Use.Bytes) / 2);
}

CudaTuner::CudaTuner(const Context &Gpu, Device &Target, std::string_view Ptx)
    : Timer(Gpu, Target), Forced(forcedVariant()) {
  if (const char *File = std::getenv("GNNC_KERNEL_TIMES"); File && *File)
    Times.emplace(File, Gpu.name(), Gpu.api().Version);
  else if (!Forced)
    Choices = ChoiceCache(hashBytes(
        fmt::format("{} {} {}", Gpu.name(), Gpu.sm(), Gpu.api().Version),
        hashBytes(Ptx)));
}

std::optional<int> CudaTuner::find(const StepUse &Use) {
  if (Times && !Times->has(Use))
    return std::nullopt;
  int Count = variantCount(Use);
  if (Forced || Count == 1)
    return Forced.value_or(0) % Count;
  return Choices.find(choiceKey(Use), Count);
}

int CudaTuner::time(const StepUse &Use,
                    const std::function<void(int Variant)> &Queue) {
  std::vector<double> Taken = Timer.microseconds(variantCount(Use), Queue);
  auto Chosen = static_cast<int>(Forced ? *Forced % Taken.size()
                                        : std::ranges::min_element(Taken) -
                                              Taken.begin());
  Choices.add(choiceKey(Use), Chosen);
  if (Times)
    Times->add(Use, std::move(Taken), Chosen);
  return Chosen;
}

void CudaTuner::save() {
  Choices.save();
  if (Times && WritesTimes)
    Times->save();
}

} // namespace gnnc::cuda
