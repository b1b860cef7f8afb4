// Decides what a first model predicts, and how it reads each field.

#ifndef GNNC_IMPORTER_INIT_RECIPE_H
#define GNNC_IMPORTER_INIT_RECIPE_H

#include "importer/init/Summary.h"

namespace gnnc::importer {

/// What the user has said. Fields are spelled "[TABLE.]FIELD".
struct InitOptions {
  /// Empty to guess.
  std::string Label;
  /// The fields that date tables, or "none" for no time bound.
  std::vector<std::string> Times;
  std::vector<std::string> Timeless;
};

enum class Task : uint8_t {
  /// There is no label, so the edges of one table are predicted.
  Links,
  Classes,
  /// Several labels that are each 0 or 1.
  Flags,
  Regression,
};

struct Use {
  enum class Role : uint8_t {
    Unused,
    Label,
    Category,
    Raw,
    Standardized,
    Time
  };

  Summary Values;
  Role Kind = Role::Unused;
  plan::Field Declared;
  /// For the comment beside it.
  std::string Remark;
  /// The columns that the model skips, because the label decides them.
  std::set<int64_t> Giveaways;

  bool isInput() const {
    return Kind == Role::Category || Kind == Role::Raw ||
           Kind == Role::Standardized;
  }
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
  /// The time bound, such as "order.at", or empty.
  std::string Time;
  std::set<const data::Table *> Timeless;
  /// The edge tables that no message crosses, because the label decides where
  /// they lead.
  std::set<const data::Table *> Giveaways;
};

/// The table that has the label, or whose edges are predicted. Null if none has
/// any.
const data::Table *targetOf(const data::Dataset &Data, const Recipe &Chosen);

/// The position of the field that a flag names. Throws an Error unless there is
/// just one.
size_t findUse(std::span<const Use> Uses, std::string_view Flag,
               const std::string &Name);

/// Whether people call labels by this name.
bool isLabelName(std::string_view Name);

Recipe chooseRecipe(const data::Dataset &Data, const InitOptions &Options);

} // namespace gnnc::importer

#endif
