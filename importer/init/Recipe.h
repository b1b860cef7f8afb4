// Decides what a first model predicts, and how it reads each field.

#ifndef GNNC_IMPORTER_INIT_RECIPE_H
#define GNNC_IMPORTER_INIT_RECIPE_H

#include "importer/init/Summary.h"

#include <deque>

namespace gnnc::importer {

/// What the user has said. Fields are spelled "[TABLE.]FIELD".
struct InitOptions {
  /// Empty to go by names.
  std::string Label;
  /// The table whose edges are predicted, or an empty name for the only one.
  std::optional<std::string> Links;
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
    /// Numbers, a set of names or words, as they are read.
    Raw,
    Standardized,
    /// Standardized after taking logarithms.
    Skewed,
    /// It says when its row became known.
    Time,
    /// A date that only gives an age.
    Birthday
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
           Kind == Role::Standardized || Kind == Role::Skewed;
  }
  /// As the model spells it, such as "paper.x".
  std::string path() const { return Values.Table->Name + "." + Declared.Name; }
};

struct Recipe {
  /// Shares its arrays with the data that was given. Choices may change its
  /// fields, so there is room for one more in each table.
  data::Dataset Data;
  /// Where each table comes from, in the same order. It has no fields.
  plan::Model Block;
  /// One for each field of each table.
  std::deque<Use> Uses;
  Task Goal = Task::Links;
  /// The table that has the label, or whose edges are predicted.
  const data::Table *Target = nullptr;
  /// The label, for triples the relation, and the time bound. Each may be null.
  Use *Label = nullptr, *Relation = nullptr, *Bound = nullptr;
  /// Sentences on what was chosen for the user, and how to choose otherwise.
  std::vector<std::string> Reasons;
  /// Of the training rows: the share of each class, or of 1 among flags.
  std::vector<double> Shares;
  int64_t TrainingRows = 0;
  std::set<const data::Table *> Timeless;
  /// The edge tables that no message crosses, because the label decides where
  /// they lead.
  std::set<const data::Table *> Giveaways;

  const data::Table &at(int Position) const {
    return Data.Tables[static_cast<size_t>(Position)];
  }
  size_t positionOf(const data::Table &Table) const {
    return static_cast<size_t>(&Table - Data.Tables.data());
  }
  plan::TableOrigin &originOf(const data::Table &Table) {
    return Block.Tables[positionOf(Table)].Origin;
  }
  /// The field that dates the table, or null.
  const Use *timeOf(const data::Table &Table) const;
};

/// The field that a flag names. Throws an Error unless there is just one.
Use &findUse(Recipe &Chosen, std::string_view Flag, const std::string &Name);

/// Their paths, for a message.
std::string listUses(std::span<Use *const> Uses);

/// Throws an Error that lists the candidates where names and data leave the
/// label, the links or a time open. The result cannot be copied.
std::unique_ptr<Recipe> chooseRecipe(const data::Dataset &Data,
                                     plan::Model Block,
                                     const InitOptions &Options);

} // namespace gnnc::importer

#endif
