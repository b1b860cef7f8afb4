// Dense products through cuBLAS, summed in true f32: never in TF32 or 16 bits.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_BLAS_H
#define GNNC_RUNTIME_DEVICE_CUDA_BLAS_H

#include "runtime/device/Device.h"
#include "runtime/device/cuda/Context.h"

namespace gnnc::cuda {

class Blas {
public:
  /// Opens the newest cuBLAS that the GPU and its driver can run, or throws an
  /// Error that says which to install.
  explicit Blas(const Context &Gpu);
  ~Blas();

  /// Left Right, and Left^T Right, over all the rows that there is room for.
  void product(const DenseProduct &Operands) const;
  void outerSum(const DenseProduct &Operands) const;

  /// Moves to the context's present stream.
  void followStream() const;
  [[nodiscard]] size_t workspaceBytes() const;

private:
  struct Session;
  std::unique_ptr<Session> Own;
};

} // namespace gnnc::cuda

#endif
