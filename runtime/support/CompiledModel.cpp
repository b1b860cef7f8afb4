#include "runtime/support/CompiledModel.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Error.h"

#include <cstring>

namespace gnnc {

CompiledModel::CompiledModel(std::string_view Bytes) {
  if (!Bytes.ends_with(GNNC_TRAILER_MAGIC))
    throw Error("this file holds no model; make a trainer with `gnnc compile`, "
                "and do not strip it");
  GnncTrailer Trailer{};
  std::memcpy(&Trailer, Bytes.end() - sizeof(Trailer), sizeof(Trailer));
  if (Trailer.Version != GNNC_ABI_VERSION)
    throw Error("the model is in format " + std::to_string(Trailer.Version) +
                " and its runtime reads format " +
                std::to_string(GNNC_ABI_VERSION) + "; compile it again");

  const char *Damaged = "the trainer is damaged; compile it again";
  auto Read = [&](GnncSection Section) {
    if (Section.Offset > Bytes.size() ||
        Section.Size > Bytes.size() - Section.Offset)
      throw Error(Damaged);
    return Bytes.substr(Section.Offset, Section.Size);
  };
  Plan = plan::fromJson(Read(Trailer.Plan));
  Host = Read(Trailer.Host);
  Ptx = Read(Trailer.Ptx);
  if (!Ptx.empty() && !Ptx.ends_with('\0'))
    throw Error(Damaged);
  Ptx.remove_suffix(Ptx.empty() ? 0 : 1);
}

} // namespace gnnc
