// A spreadsheet runs a cell such as `=1+1`, and shows `'=1+1` as text. So an
// apostrophe is added to such text when it is written, and dropped when it is
// read. Such text after apostrophes of its own gets one more, and all other
// text, `'tis` and `-5` included, is left as it is. python/gnnc/formulas.py has
// the same rule.

#ifndef GNNC_RUNTIME_DATA_FORMATS_FORMULAS_H
#define GNNC_RUNTIME_DATA_FORMATS_FORMULAS_H

#include <string_view>

namespace gnnc::data {

inline constexpr char FormulaEscape = '\'';

bool needsEscape(std::string_view Text);

inline std::string_view withoutEscape(std::string_view Cell) {
  return Cell.substr(Cell.starts_with(FormulaEscape) && needsEscape(Cell) ? 1
                                                                          : 0);
}

} // namespace gnnc::data

#endif
