// Decides whether a first model predicts a label or links, and which.

#ifndef GNNC_IMPORTER_INIT_GOAL_H
#define GNNC_IMPORTER_INIT_GOAL_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Whether people call labels by this name.
bool isLabelName(std::string_view Name);
bool isNamedLabel(const Summary &Values);

/// Sets the goal, the target and the label or the relation. Throws an Error
/// that lists the candidates if neither flags, names nor data settle them.
void chooseGoal(const InitOptions &Options, Recipe &Chosen);

/// Takes the label's statistics from the training rows.
void measureLabel(std::span<const data::Split> Splits, Recipe &Chosen);

} // namespace gnnc::importer

#endif
