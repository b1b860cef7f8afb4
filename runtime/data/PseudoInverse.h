#ifndef GNNC_RUNTIME_DATA_PSEUDOINVERSE_H
#define GNNC_RUNTIME_DATA_PSEUDOINVERSE_H

#include <span>
#include <vector>

namespace gnnc::data {

/// Of a symmetric, positive semidefinite matrix of `Size` rows.
std::vector<double> pseudoInverse(std::span<const double> Matrix, size_t Size);

} // namespace gnnc::data

#endif
