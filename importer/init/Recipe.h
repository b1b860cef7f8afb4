// Decides what a first model predicts, and how it reads each field.

#ifndef GNNC_IMPORTER_INIT_RECIPE_H
#define GNNC_IMPORTER_INIT_RECIPE_H

#include "importer/init/Summary.h"

namespace gnnc::importer {

enum class Task : uint8_t {
  /// There is no label, so the edges of one table are predicted.
  Links,
  Classes,
  /// Several labels that are each 0 or 1.
  Flags,
  Regression,
};

struct Use {
  enum class Role : uint8_t { Unused, Label, Category, Raw, Standardized };

  Summary Values;
  Role Kind = Role::Unused;
  plan::Field Declared;
  /// For the comment beside it.
  std::string Remark;
};

struct Recipe {
  /// One for each field of each table, in order.
  std::vector<Use> Uses;
  Task Goal = Task::Links;
  /// For triples: the position in `Uses` of the relation.
  std::optional<size_t> Relation;
  /// The label's position in `Uses`.
  size_t Label = 0;
  /// What was guessed about the label, or empty if it was clear.
  std::string Guess;
};

/// For Task::Links: the table whose edges are predicted, or null if none has
/// any.
const data::Table *scoredEdges(const data::Dataset &Data, const Recipe &Chosen);

/// Whether people call labels by this name.
bool isLabelName(std::string_view Name);

/// `Label` is "[TABLE.]FIELD", or empty to guess.
Recipe chooseRecipe(const data::Dataset &Data, const std::string &Label);

} // namespace gnnc::importer

#endif
