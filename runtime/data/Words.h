// Free text as a vector of hashed words. Weights depend on every detail of it,
// which docs/encoders.md gives.

#ifndef GNNC_RUNTIME_DATA_WORDS_H
#define GNNC_RUNTIME_DATA_WORDS_H

#include <span>
#include <string>

namespace gnnc::data {

/// As Unicode's NFKC_Casefold says. Throws an Error if `Text` is not UTF-8.
std::string foldText(std::string_view Text);

/// Sets each of `Buckets` to the square root of its share of the words. Throws
/// an Error if `Text` is not UTF-8.
void hashWords(std::string_view Text, std::span<float> Buckets);

} // namespace gnnc::data

#endif
