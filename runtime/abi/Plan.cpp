#include "runtime/abi/Plan.h"
#include "runtime/abi/SharedJson.h"

#include <nlohmann/json.hpp>

#include <stdexcept>

template <> struct nlohmann::adl_serializer<std::optional<double>> {
  // NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
  static void to_json(json &Json, const std::optional<double> &Value) {
    Json = Value ? json(*Value) : json();
  }
  static void from_json(const json &Json, std::optional<double> &Value) {
    Value = Json.is_null() ? std::nullopt : std::optional(Json.get<double>());
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace gnnc::plan {

NLOHMANN_JSON_SERIALIZE_ENUM(Role,
                             {{Role::Train, "train"},
                              {Role::Evaluate, "evaluate"},
                              {Role::Predict, "predict"},
                              {Role::PredictInTraining, "predict_in_training"},
                              {Role::Score, "score"},
                              {Role::Factors, "factors"},
                              {Role::Products, "products"},
                              {Role::Forward, "forward"},
                              {Role::Backward, "backward"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Mode, {{Mode::Whole, "whole"},
                                    {Mode::Sampled, "sampled"},
                                    {Mode::Sparse, "sparse"},
                                    {Mode::Lean, "lean"}})

#define GNNC_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE
GNNC_JSON(Shift, Suffix, By, LessReferences, Negated)
GNNC_JSON(Field, Name, Kind, Shape, Categories, Names, Fill, Label, Used, Shown,
          ShownFill, CrossesRows, StaysInRow, InOutput, Cells, Separator,
          FillsWithMean, ReadsMissing, KeepsDigits, Shifts, ReferenceNodes,
          ReferenceCategory)
GNNC_JSON(CellStyle, Missing, DateFormat)
GNNC_JSON(InheritedTime, End, Edges, Field)
GNNC_JSON(TableOrigin, File, Header, Columns, ForeignKey, Skipped, Style,
          FieldStyles, Inherited, SplitValues, SplitTime, ValidationFrom,
          TestFrom, DropsDangling)
GNNC_JSON(Table, Name, Kind, Graphs, Source, Destination, Fields, Timeless,
          Judged, ReadsSplit, Origin)
GNNC_JSON(CategoryPart, Table, Field, Axis, Offset, Unit)
GNNC_JSON(Parameter, Name, Table, Shape, Init, InitValue, Learned, Place,
          Categories)
GNNC_JSON(Standardization, Table, Field, Mean, Deviation, Log)
GNNC_JSON(Links, Table, Negatives, CorruptSource, CorruptDestination, Hide,
          Filter)
GNNC_JSON(Model, Tables, Parameters, Standardizations, Settings, Scored,
          Encoding, SkippedFiles)
GNNC_JSON(SetRecipe, Kind, Sources, Destinations, From, Groups)
GNNC_JSON(Set, Name, Kind, Table, Size, Base, First, Second, Hop, Reversed,
          Field, Recipe)
GNNC_JSON(Map, Name, Kind, From, To, Field, First, Second, StaysInGraph)
GNNC_JSON(WorkList, Map, ShortestItem, LongestItem, LongestFirst)
GNNC_JSON(Extent, Sets, List, Constant, Scale, Grain, Limit)
GNNC_JSON(Buffer, Kind, Name, Place, Type, Set, Extent, List, Width, Map, Order,
          FirstStep, LastStep, AcrossRanks, SummedSet, Content, BuiltBy,
          WholeRows, IsSliced, IsPartialSum, SizedBy, HasHalo, HeldBy,
          NumbersRowsOf)
GNNC_JSON(IndexStep, Kind, Reads, Writes)
GNNC_JSON(Work, Set, Operations)
GNNC_JSON(Variant, Kernel, BlockSize, Registers)
GNNC_JSON(IndexReads, Values, Cells, Owners, Order, Offsets, Sources, Ids)
GNNC_JSON(Step, Kind, Id, Kernel, Places, Once, Buffers, Inputs, Tasks, List,
          MergeTasks, MergesAtOnce, Lanes, Variants, Set, RowFactor, K, N,
          Transposed, Arithmetic, FlushesSubnormals, Formula, Reads, Reach,
          Fetches, Overlaps, CoversHalo)
GNNC_JSON(Result, Kind, Name, Buffer, Set, Shape, Labels, Ends)
GNNC_JSON(Requirement, Message, Place, Failures, Witness, Set, Labels)
GNNC_JSON(Program, Role, Mode, Buffers, Inputs, Sets, Lists, IndexSteps, Steps,
          Results, Requirements, FetchedOnce, FetchedLast)
GNNC_JSON(Loss, Set, IsOff)
GNNC_JSON(Metric, Name, Function, Categories, Ranks, Top, By, Candidates)
GNNC_JSON(Output, Name, Reversed, Categories)
GNNC_JSON(Plan, Declared, Outline, Precision, Cpu, CpuFeatures, MinimumSm, Sets,
          Maps, Lists, Extents, Losses, Metrics, Outputs, Seeds,
          NotSampledBecause, OnCpu, OnCuda, Contents)

const Program &findProgram(const Programs &All, Role Wanted, Mode Rows) {
  static const Program Empty;
  for (const Program &Each : All)
    if (Each.Role == Wanted && Each.Mode == Rows)
      return Each;
  return Empty;
}

std::string toJson(const Plan &P) { return jsonText(nlohmann::json(P)); }

Plan fromJson(std::string_view Text) {
  try {
    return nlohmann::json::parse(Text).get<Plan>();
  } catch (const nlohmann::json::exception &Error) {
    throw std::runtime_error(std::string("the trainer's plan is damaged: ") +
                             Error.what());
  }
}

} // namespace gnnc::plan
