// The part of an input that two builders must agree on.

#ifndef GNNC_TEST_RUNTIME_WRITTENBYTES_H
#define GNNC_TEST_RUNTIME_WRITTENBYTES_H

#include "runtime/engine/Sizes.h"

namespace gnnc::test {

/// A work list's mergers may not fill its last row.
inline size_t writtenBytes(const plan::Plan &Plan, const plan::Buffer &Input,
                           const Sizes &Of) {
  if (Input.Kind != plan::BufferKind::WorkList ||
      !Plan.Lists[Input.List].LongestFirst)
    return bufferRows(Plan, Input, Of) * Input.Width * elementBytes(Input);
  const ListSize &List = Of.Lists[Input.List];
  return (List.entries() * sizeof(GnncWorkItem)) +
         (List.Pieces * sizeof(int32_t));
}

} // namespace gnnc::test

#endif
