// From a float field as it was read to the numbers that programs read.
//
// Until `encode`, a field of `categories(n)` or `words(n)` is a category whose
// names are its cells' texts, and one that `keepsEmptyCells` has NaN in those.

#ifndef GNNC_RUNTIME_DATA_ENCODING_H
#define GNNC_RUNTIME_DATA_ENCODING_H

#include "runtime/data/Vocabulary.h"

namespace gnnc::data {

/// From here on, a float lacks some of the integers.
inline constexpr float FirstLarge = 0x1p24F;

/// What one `standardize` reads of a field.
struct Centring {
  /// That of its view. With none, the field itself is centred, since nothing
  /// else reads it.
  std::string Suffix;
  bool Log = false;
  /// For each column, or empty if all are 0.
  std::vector<double> Centre;
};

/// All that a field takes from its training rows, or from weights.
struct Encoding {
  /// For `= mean`: that of each column.
  std::vector<double> Fill;
  std::vector<Centring> Centrings;
  std::vector<plan::Shift> Shifts;
  /// For `categories(n)`.
  Vocabulary Members;
  /// For `reference`: a row for each category, and their sum for each graph.
  std::vector<double> References;
  Lazy<Array<double>> ReferenceSums;
};

inline bool holdsText(const plan::Field &Declared) {
  return Declared.Cells != plan::CellForm::Numbers;
}

/// Whether a float field's empty cells wait for `encode` to be filled.
inline bool keepsEmptyCells(const plan::Field &Declared) {
  return Declared.FillsWithMean || Declared.ReadsMissing;
}

/// Records in `Rest` what rounding takes from the number at `Index`, if that is
/// large or the field keeps its digits. `Rest` must then be resized to the size
/// of the field, unless it is still empty.
void keepRest(const plan::Field &Declared, Array<double> &Rest, size_t Index,
              long double Exact);

// These three take a field as it was read. All `Peers` call them at once, and
// no two measure the same row.

/// The mean of each column's finite numbers, or 0 if it has none.
std::vector<double> measureFill(Channel &Peers, const Field &Column,
                                const RowFilter &Measured);

/// The mean of each column whose spread is too small beside it for 32 bits, and
/// 0 for the others. It is empty if all are 0.
std::vector<double> measureCentre(Channel &Peers, const Field &Column,
                                  const plan::Field &Declared, bool Log,
                                  const RowFilter &Measured);

/// The names in a `categories(n)`, in byte order.
std::set<std::string> listMembers(Channel &Peers, const Field &Column,
                                  const plan::Field &Declared,
                                  const RowFilter &Measured);

/// Encodes a field of `Rows`. Throws an Error if a text is not UTF-8.
void encode(const Table &Rows, Field &Column, const plan::Field &Declared,
            std::shared_ptr<const Encoding> With);

/// The view of an encoded field, or of its label's view, that `How` describes.
Field centredView(const Field &Column, const Centring &How);

Field shiftedView(const Field &Column, const plan::Shift &How);

/// The view of each graph's sum of references.
Field referenceView(const Field &Column);

/// The view of which cells were empty.
Field missingView(const Field &Column, int64_t Rows);

} // namespace gnnc::data

#endif
