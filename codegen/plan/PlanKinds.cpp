#include "codegen/plan/PlanKinds.h"

using namespace gnnc;
using namespace gnnc::gnn;

plan::SetKind codegen::toPlan(SetKind Kind) {
  switch (Kind) {
  case SetKind::Graphs:
  case SetKind::Nodes:
  case SetKind::Edges:
    return plan::SetKind::Table;
  case SetKind::Range:
    return plan::SetKind::Range;
  case SetKind::Undirected:
    return plan::SetKind::Undirected;
  case SetKind::WithoutLoops:
    return plan::SetKind::WithoutLoops;
  case SetKind::SelfLoops:
    return plan::SetKind::SelfLoops;
  case SetKind::Members:
    return plan::SetKind::Members;
  case SetKind::Links:
    return plan::SetKind::Links;
  case SetKind::Combinations:
    return plan::SetKind::Combinations;
  case SetKind::Nonzeros:
    return plan::SetKind::Nonzeros;
  case SetKind::Sampled:
  case SetKind::SampledReverse:
  case SetKind::SeedEdges:
    return plan::SetKind::Sampled;
  case SetKind::Listed:
    return plan::SetKind::Listed;
  case SetKind::Complete:
  case SetKind::Radius:
  case SetKind::Nearest:
  case SetKind::Kept:
  case SetKind::Turns:
  case SetKind::Shuffled:
    return plan::SetKind::Built;
  case SetKind::AsNodes:
    fail("a plan has no views of sets");
  }
  fail("an unknown kind of set");
}

plan::BuildKind codegen::recipeFor(SetKind Kind) {
  using plan::BuildKind;
  static const std::map<SetKind, BuildKind> Recipes = {
      {SetKind::Complete, BuildKind::Complete},
      {SetKind::Radius, BuildKind::Radius},
      {SetKind::Nearest, BuildKind::Nearest},
      {SetKind::Shuffled, BuildKind::Shuffle},
      {SetKind::Turns, BuildKind::Turns},
      {SetKind::Kept, BuildKind::Keep},
      {SetKind::Undirected, BuildKind::Undirected},
      {SetKind::WithoutLoops, BuildKind::WithoutLoops},
      {SetKind::SelfLoops, BuildKind::SelfLoops}};
  ensure(Recipes.contains(Kind), "a built set has a recipe");
  return Recipes.at(Kind);
}

plan::MapKind codegen::toPlan(MapKind Kind) {
  switch (Kind) {
  case MapKind::Identity:
    return plan::MapKind::Identity;
  case MapKind::Source:
    return plan::MapKind::Source;
  case MapKind::Destination:
    return plan::MapKind::Destination;
  case MapKind::Origin:
    return plan::MapKind::Origin;
  case MapKind::Field:
    return plan::MapKind::Field;
  case MapKind::Compose:
    return plan::MapKind::Compose;
  case MapKind::GlobalId:
    return plan::MapKind::GlobalId;
  case MapKind::Whole:
    return plan::MapKind::Whole;
  case MapKind::Prefix:
    return plan::MapKind::Prefix;
  case MapKind::Slot:
    return plan::MapKind::Slot;
  case MapKind::Graph:
    return plan::MapKind::Graph;
  case MapKind::All:
    return plan::MapKind::All;
  case MapKind::Listing:
    return plan::MapKind::Listing;
  case MapKind::Positive:
    return plan::MapKind::Positive;
  case MapKind::CombinationOf:
    return plan::MapKind::CombinationOf;
  case MapKind::CombinationFirst:
    return plan::MapKind::CombinationFirst;
  case MapKind::CombinationSecond:
    return plan::MapKind::CombinationSecond;
  }
  fail("an unknown kind of map");
}

plan::Role codegen::toPlan(Role Kind) {
  switch (Kind) {
  case Role::Train:
    return plan::Role::Train;
  case Role::Evaluate:
    return plan::Role::Evaluate;
  case Role::Predict:
    return plan::Role::Predict;
  case Role::PredictInTraining:
    return plan::Role::PredictInTraining;
  case Role::Score:
    return plan::Role::Score;
  case Role::Factors:
    return plan::Role::Factors;
  case Role::Products:
    return plan::Role::Products;
  case Role::Forward:
    return plan::Role::Forward;
  case Role::Backward:
    return plan::Role::Backward;
  case Role::Joint:
    fail("a joint function was not split");
  }
  fail("an unknown role");
}

plan::Mode codegen::toPlan(Mode Kind) {
  switch (Kind) {
  case Mode::Whole:
    return plan::Mode::Whole;
  case Mode::Sampled:
    return plan::Mode::Sampled;
  case Mode::Sparse:
    return plan::Mode::Sparse;
  case Mode::Lean:
    return plan::Mode::Lean;
  }
  fail("an unknown mode");
}

plan::RankSum codegen::toPlan(RankSum Kind) {
  switch (Kind) {
  case RankSum::Loss:
    return plan::RankSum::Always;
  case RankSum::Statistic:
  case RankSum::Shares:
    return plan::RankSum::IfDivided;
  case RankSum::Largest:
    return plan::RankSum::LargestIfDivided;
  }
  fail("an unknown sum across ranks");
}

plan::BufferKind codegen::toPlan(ArgumentKind Kind) {
  switch (Kind) {
  case ArgumentKind::Field:
  case ArgumentKind::Label:
  case ArgumentKind::FromTimes:
    return plan::BufferKind::Field;
  case ArgumentKind::Parameter:
  case ArgumentKind::Statistic:
    return plan::BufferKind::Parameter;
  case ArgumentKind::TrainMask:
    return plan::BufferKind::TrainMask;
  case ArgumentKind::LossScale:
    return plan::BufferKind::LossScale;
  case ArgumentKind::RankShare:
    return plan::BufferKind::RankShare;
  case ArgumentKind::Epoch:
    return plan::BufferKind::Epoch;
  case ArgumentKind::Seed:
  case ArgumentKind::EarlierSeed:
    return plan::BufferKind::Seed;
  case ArgumentKind::Saved:
    return plan::BufferKind::Saved;
  }
  fail("an unknown kind of argument");
}

std::optional<plan::BufferKind> codegen::destinationOf(ResultKind Kind) {
  switch (Kind) {
  case ResultKind::Gradient:
    return plan::BufferKind::Gradient;
  case ResultKind::InputGradient:
    return plan::BufferKind::InputGradient;
  case ResultKind::NextStatistic:
    return plan::BufferKind::NextStatistic;
  case ResultKind::Saved:
    return plan::BufferKind::Saved;
  case ResultKind::Loss:
  case ResultKind::LossSum:
  case ResultKind::LossWeight:
  case ResultKind::MetricPrediction:
  case ResultKind::MetricTarget:
  case ResultKind::Output:
  case ResultKind::Failures:
  case ResultKind::Witness:
    return std::nullopt;
  }
  fail("an unknown kind of result");
}

std::optional<plan::ResultKind> codegen::listedAs(ResultKind Kind) {
  switch (Kind) {
  case ResultKind::Loss:
    return plan::ResultKind::Loss;
  case ResultKind::LossSum:
    return plan::ResultKind::LossSum;
  case ResultKind::LossWeight:
    return plan::ResultKind::LossWeight;
  case ResultKind::MetricPrediction:
    return plan::ResultKind::MetricPrediction;
  case ResultKind::MetricTarget:
    return plan::ResultKind::MetricTarget;
  case ResultKind::Output:
    return plan::ResultKind::Output;
  case ResultKind::Gradient:
  case ResultKind::InputGradient:
  case ResultKind::NextStatistic:
  case ResultKind::Saved:
  case ResultKind::Failures:
  case ResultKind::Witness:
    return std::nullopt;
  }
  fail("an unknown kind of result");
}
