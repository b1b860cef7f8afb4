// How the stand-in reports what a driver or a card would refuse.

#ifndef GNNC_TEST_CUDA_SIM_CORE_FAULT_H
#define GNNC_TEST_CUDA_SIM_CORE_FAULT_H

#include <cuda.h>

#include <stdexcept>
#include <string>

namespace gnnc::sim {

/// Becomes `Code` at the edge of the API, and a line on standard error unless
/// the message is empty, as it is for failures that a correct program may meet.
struct Fault : std::runtime_error {
  explicit Fault(CUresult Code, const std::string &Message = "")
      : std::runtime_error(Message), Code(Code) {}

  CUresult Code;
};

inline void require(bool Condition, CUresult Code, const char *Message) {
  if (!Condition)
    throw Fault(Code, Message);
}

} // namespace gnnc::sim

#endif
