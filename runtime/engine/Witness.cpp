#include "runtime/engine/Witness.h"

#include "runtime/device/DeviceBuffer.h"

#include <fmt/format.h>

namespace gnnc {

std::optional<Witness>
findWitness(const plan::Program &Program, const plan::Requirement &Wanted,
            Device &Target, const Sizes &Now,
            const std::function<Address(BufferId)> &AddressOf) {
  std::vector<float> Scratch;
  if (viewOnHost(Target, AddressOf(Wanted.Failures), 1, Scratch)[0] == 0)
    return std::nullopt;
  int64_t Width = Program.Buffers[Wanted.Witness].Width;
  int64_t Rows = Wanted.Set == plan::None ? 1 : Now.Rows[Wanted.Set];
  std::span<const float> Values =
      viewOnHost(Target, AddressOf(Wanted.Witness), Rows * Width, Scratch);
  for (int64_t Row = 0; Row < Rows; ++Row)
    if (Values[Row * Width] != 0)
      return Witness{Row, Width > 1 ? Values[(Row * Width) + 1] : 0};
  return std::nullopt;
}

std::string describeBreach(const plan::Program &Program,
                           const plan::Requirement &Wanted, float Shown) {
  const bool Shows = Program.Buffers[Wanted.Witness].Width > 1;
  return Wanted.Place + ": " + Wanted.Message +
         (Shows ? fmt::format(" ({:g})", Shown) : "");
}

} // namespace gnnc
