// The text of a first model while it is written.

#ifndef GNNC_IMPORTER_INIT_MODELTEXT_H
#define GNNC_IMPORTER_INIT_MODELTEXT_H

#include "importer/init/Routes.h"

namespace gnnc::importer {

using Terms = std::vector<std::string>;

/// A `$` marks each name of the model's own, which `finish` lengthens if it
/// would hide a set.
class ModelText {
public:
  explicit ModelText(const Recipe &Chosen) : Chosen(Chosen) {}

  const Recipe &Chosen;
  /// The lines of the `train` block.
  Terms Settings;
  /// The tables whose rows or edges the model reads.
  TableSet Read;

  /// Adds a const or a layer before the model, once.
  void define(const std::string &Item);
  /// The layers `Days` and `Recency`.
  void defineAges();
  void line(const std::string &Line);
  void bind(const std::string &Name, const Terms &Sum,
            const std::string &Indent = "");

  /// A term of width `hidden` for the input fields of `Set`, or none.
  Terms inputsOf(const data::Table *Set);
  /// The numbers in a row of those fields.
  int64_t inputWidth(const data::Table *Set) const;

  /// All but the `data` block.
  std::string finish() const;

private:
  Terms numbersOf(const Use &Field);

  Terms Items;
  std::string Body;
};

} // namespace gnnc::importer

#endif
