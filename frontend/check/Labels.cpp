// Tells labels from features, and keeps held-out labels from the network: it
// reads another field in their place, which the runtime derives.

#include "dialect/Fields.h"
#include "frontend/check/Evaluate.h"
#include "frontend/check/Roles.h"
#include "runtime/abi/EncodedViews.h"

#include "mlir/IR/IRMapping.h"

namespace gnnc::frontend {
namespace {

enum class Part : uint8_t {
  /// No prediction is compared with it.
  Plain,
  Label,
  /// A feature that a loss reconstructs.
  Reconstructed,
  /// The program does not say whether it is a label.
  Unsettled
};

/// What most datasets call their features and their labels.
constexpr std::string_view FeatureName = "x", LabelName = "y";

struct Column {
  plan::Table *Table;
  plan::Field *Field;
  const ast::Slot *Syntax;

  std::string path() const { return Table->Name + "." + Field->Name; }
  bool isMarked(std::string_view Word) const {
    return Syntax->Marker.Text == Word;
  }
  bool isCalledLabel() const {
    return isMarked("label") ||
           (Field->Name == LabelName && !isMarked("feature"));
  }
};

class FieldSorter {
public:
  FieldSorter(Context &Ctx, gnn::ModelOp Model) : Ctx(Ctx), Model(Model) {
    for (plan::Table &T : Ctx.Declared.Tables)
      for (plan::Field &F : T.Fields)
        Columns.push_back(
            {&T, &F, Ctx.Sets.at(T.Name).Fields.at(F.Name).Syntax});
    for (const Column &Each : Columns)
      if (Each.isCalledLabel())
        CalledLabels.insert(Each.path());
    Found = findRoles(Ctx, *Model.getBody(), CalledLabels);
  }

  void run() {
    refuseLinkLabel();
    for (const Column &Each : Columns) {
      addReadsOfMissing(Each);
      addReadsOfReferences(Each);
    }
    for (const Column &Each : Columns)
      declare(Each, partOf(Each));
    for (plan::Table &T : Ctx.Declared.Tables)
      if (Found.Fields[T.Name + "." + plan::SplitField].Live)
        needSplit(T);
    markJudged();
    llvm::erase_if(Ctx.Declared.Standardizations, [&](const auto &S) {
      return !Found.Fields[S.Table + "." + S.Field].Live;
    });
    Model.setLabelsAttr(mlir::ArrayAttr::get(Ctx.ir(), MayBeEmpty));
    if (!InTraining.empty())
      Model.setTrainingLabelsAttr(InTraining.getDictionary(Ctx.ir()));
    redirectNetwork();
  }

private:
  const FieldRole &roleOf(const Column &Of) { return Found.Fields[Of.path()]; }

  void refuseLinkLabel() {
    if (Found.Fields[Ctx.Declared.Scored.Table + "." + plan::LinkLabel]
            .AnswersPairs)
      Ctx.error(Ctx.FirstPairs,
                "the score of these pairs is made from their `label`")
          .help("only a loss or a metric's target can read it");
  }

  /// What reads `missing` of a field reads the field.
  void addReadsOfMissing(const Column &Of) {
    const auto Flags = Found.Fields.find(Of.path() + plan::MissingSuffix);
    if (Flags == Found.Fields.end() || !Flags->second.Live)
      return;
    Of.Field->ReadsMissing = true;
    FieldRole &Role = Found.Fields[Of.path()];
    for (const auto How :
         {&FieldRole::Live, &FieldRole::Read, &FieldRole::Input,
          &FieldRole::ReadOnPairs, &FieldRole::InOutput, &FieldRole::Scored,
          &FieldRole::Compared})
      Role.*How |= Flags->second.*How;
  }

  /// The references are fitted to the field, and looked up by the category.
  void addReadsOfReferences(const Column &Of) {
    plan::Field &F = *Of.Field;
    if (F.ReferenceNodes.empty())
      return;
    if (!Found.Fields[Of.path() + plan::ReferenceSuffix].Live) {
      F.ReferenceNodes = F.ReferenceCategory = "";
      return;
    }
    F.KeepsDigits = Found.Fields[Of.path()].Live = true;
    const std::string By = F.ReferenceNodes + "." + F.ReferenceCategory;
    FieldRole &Role = Found.Fields[By];
    Role.Live = Role.Read = Role.Input = true;
    PickReferences.insert(By);
  }

  /// The runtime derives these from every row, held out or not.
  void refuseEncodedTarget(const Column &Of, Part Kind) {
    const Span Where = Of.Syntax->Name.Where;
    if (Of.Field->FillsWithMean &&
        (Kind == Part::Label || Kind == Part::Reconstructed))
      Ctx.error(Where, quote(Of.path()) +
                           " is a target, so it cannot be filled with `mean`")
          .help("remove `= mean`: a target's empty cells drop out of the loss");
    else if (Of.Field->ReadsMissing && Kind == Part::Label)
      Ctx.error(Where,
                quote(Of.path()) + " is a label, so `missing` cannot read it")
          .help("that would show which held-out rows have a label; compare the "
                "field with its fill value, which those rows all have");
    else if (PickReferences.contains(Of.path()) && Kind == Part::Label)
      Ctx.error(Where,
                quote(Of.path()) + " is a label, so `reference` cannot read it")
          .help("the sums would show the labels of held-out rows");
  }

  /// Whether the network reads nothing of the table that is not also a target.
  bool readsOnlyTargets(const plan::Table *Table) {
    return llvm::none_of(Columns, [&](const Column &Each) {
      return Each.Table == Table && roleOf(Each).Read &&
             !roleOf(Each).mayBeTarget();
    });
  }

  /// Counts those of one table that the network reads, or else all.
  int64_t countTargets(const plan::Table *Table) {
    return llvm::count_if(Found.Fields, [&](const auto &Entry) {
      return Entry.second.mayBeTarget() &&
             (!Table || (Entry.second.Read &&
                         Entry.first.starts_with(Table->Name + ".")));
    });
  }

  static bool isWide(const Column &Of) {
    return gnn::elementCount(Of.Field->Shape) > 1;
  }

  bool looksReconstructed(const Column &Of) {
    const bool Alone = readsOnlyTargets(Of.Table);
    return Of.Field->Name == FeatureName
               ? isWide(Of) || Alone
               : isWide(Of) && Alone && !roleOf(Of).Predicted;
  }

  bool looksPredicted(const Column &Of) {
    const FieldRole &Role = roleOf(Of);
    return !isWide(Of) && Role.Predicted &&
           (Role.Compared || (Role.InFormula && countTargets(nullptr) == 1)) &&
           (!readsOnlyTargets(Of.Table) || countTargets(Of.Table) == 1);
  }

  /// Whether it only scales or shifts another field that is the target.
  bool servesTarget(const FieldRole &Role) {
    return !Role.Scored && !Role.Compared &&
           llvm::any_of(Role.Partners, [&](const std::string &Path) {
             const FieldRole &Other = Found.Fields[Path];
             return CalledLabels.contains(Path) || Other.Scored ||
                    Other.Compared;
           });
  }

  /// Whether a loss takes it from other rows, to make a target with a field
  /// that could be the label instead. Were it a label, training would lose
  /// every row that reads a held-out one.
  bool mayServeTarget(const FieldRole &Role) {
    return Role.CrossesRows && !Role.Compared &&
           llvm::any_of(Columns, [&](const Column &Other) {
             return Role.Partners.contains(Other.path()) &&
                    !Other.isMarked("feature") && !roleOf(Other).CrossesRows;
           });
  }

  Part partOf(const Column &Of) {
    const FieldRole &Role = roleOf(Of);
    if (Of.isMarked("label") && Role.Live)
      return Part::Label;
    if (!Role.mayBeTarget())
      return Part::Plain;
    if (Of.isMarked("feature"))
      return Role.Compared || Role.Scored ? Part::Reconstructed : Part::Plain;
    // Messages cross only training edges, so just a pair could read a held-out
    // value. One that it reads for another prediction is part of the question.
    const bool OnScoredEdges = Of.Table->Name == Ctx.Declared.Scored.Table;
    if (OnScoredEdges && Role.ReadOnPairs && !Role.AnswersPairs)
      return Part::Plain;
    if (Role.Scored || Of.isCalledLabel())
      return Part::Label;
    if (servesTarget(Role))
      return Part::Plain;
    if (!Role.Read && mayServeTarget(Role))
      return Part::Unsettled;
    if (!Role.Read || (OnScoredEdges && (Role.Compared || !Role.ReadOnPairs)))
      return Part::Label;
    if (looksReconstructed(Of))
      return Part::Reconstructed;
    if (looksPredicted(Of))
      return Part::Label;
    return Role.Input ? Part::Unsettled : Part::Plain;
  }

  void report(const Column &Of, Part Kind) {
    const FieldRole &Role = roleOf(Of);
    const Span Where = Of.Syntax->Name.Where;
    const auto Marked = [&](const std::string &Word) {
      return quote(Word + " " + Of.Field->Name + ": ...");
    };
    if (Kind == Part::Unsettled && !Role.Read)
      Ctx.error(Where, quote(Of.path()) + " may be a label or a feature")
          .help("a loss reads it from other rows: write " + Marked("label") +
                " to keep held-out rows out of training, or " +
                Marked("feature") + " to use them all");
    else if (Kind == Part::Unsettled)
      Ctx.error(Where, quote(Of.path()) + " is both a target and an input")
          .help("write " + Marked("label") +
                " to show the network only its training rows, or " +
                Marked("feature") + " to show it all, as in an autoencoder");
    else if (Kind == Part::Label && Role.Totalled)
      Ctx.error(Where, quote(Of.path()) +
                           " is a label, and a reduction with `over =` would "
                           "take its held-out rows too")
          .help("leave the reduction out, since `loss v` is the mean over the "
                "training rows; or write " +
                Marked("feature") +
                " if it is no label, and training may see it on the test rows");
    else if (Kind == Part::Reconstructed && Role.Scored && Role.Read)
      Ctx.error(Where, "a metric scores " + quote(Of.path()) +
                           ", so it cannot be a `feature`")
          .help("the network would read the answers; remove the word, or the "
                "metric: the loss already measures a reconstruction");
    else if (Role.Scored && Role.Read && !Of.isCalledLabel() &&
             looksReconstructed(Of))
      Ctx.warning(Where, "a metric scores " + quote(Of.path()) +
                             ", so the network sees only its training rows")
          .help("remove the metric to reconstruct a feature, or write " +
                Marked("label"));
  }

  void markJudged() {
    for (mlir::Operation &Op : *Model.getBody()) {
      gnn::SetAttr Set = gnn::commonSet(Op.getOperands());
      if (!Set || !llvm::isa<gnn::LossOp, gnn::MetricOp>(Op))
        continue;
      Set = Set.getOwnerSet();
      if (Set.getKind() == gnn::SetKind::Members)
        Set = Set.getSourceSet();
      Ctx.Declared.Tables[Ctx.Sets.at(Set.getTableName()).Index].Judged = true;
    }
  }

  void needSplit(plan::Table &Table) {
    Table.ReadsSplit = true;
    for (plan::Table &Other : Ctx.Declared.Tables)
      if (Other.Kind == plan::TableKind::Graphs && liesIn(Table, Other))
        Other.ReadsSplit = true;
  }

  bool liesIn(const plan::Table &Table, const plan::Table &Graphs) const {
    return Table.Graphs == Graphs.Name ||
           llvm::any_of(Ctx.Declared.Tables, [&](const plan::Table &End) {
             return End.Graphs == Graphs.Name &&
                    (End.Name == Table.Source || End.Name == Table.Destination);
           });
  }

  void declare(const Column &Of, Part Kind) {
    report(Of, Kind);
    refuseEncodedTarget(Of, Kind);
    const FieldRole &Role = roleOf(Of);
    plan::Field &F = *Of.Field;
    // A flag can make any time bound the sampling.
    F.Used = Role.Live || F.Kind == plan::FieldKind::Time;
    // With no fill, the network and the loss read a feature in the same way.
    const bool IsTarget = Kind == Part::Label || (Kind == Part::Reconstructed &&
                                                  (F.Fill || !Role.Read));
    F.Label = IsTarget || (Role.Live && !Role.Input && !Role.InOutput);
    F.InOutput = IsTarget && Role.InOutput;
    if (F.Label)
      MayBeEmpty.push_back(mlir::StringAttr::get(Ctx.ir(), Of.path()));
    if (!IsTarget)
      return;
    F.ShownFill = std::exchange(F.Fill, std::nullopt);
    if (Role.Read) {
      F.Shown = Kind == Part::Label ? plan::Shown::TrainingRows
                                    : plan::Shown::AllRows;
      Redirected.insert(Of.path());
    }
    if (F.Shown == plan::Shown::TrainingRows)
      needSplit(*Of.Table);
    F.CrossesRows = Kind == Part::Label && Role.CrossesRows;
    if (F.CrossesRows)
      InTraining.append(Of.path(), mlir::StringAttr::get(
                                       Ctx.ir(), plan::trainingName(F.Name)));
  }

  /// Copies the network's ops that depend on a target. The originals stay for
  /// the formulas that share them.
  void redirectNetwork() {
    const auto IsRedirected = [&](const gnn::FieldRead &Field) {
      return Redirected.contains(Field.path());
    };
    mlir::IRMapping Copies;
    mlir::OpBuilder B(Ctx.ir());
    for (mlir::Operation &Op : *Model.getBody()) {
      if (Op.getNumResults() == 0 || !Found.Network.contains(Op.getResult(0)))
        continue;
      if (llvm::none_of(gnn::fieldsRead(&Op), IsRedirected) &&
          llvm::none_of(Op.getOperands(),
                        [&](mlir::Value V) { return Copies.contains(V); }))
        continue;
      B.setInsertionPoint(&Op);
      gnn::renameFields(B.clone(Op, Copies), [&](gnn::FieldRead Field) {
        return IsRedirected(Field) ? plan::shownName(Field.Name)
                                   : Field.Name.str();
      });
    }
    for (mlir::OpOperand *Use : Found.Border)
      Use->set(Copies.lookupOrDefault(Use->get()));
  }

  Context &Ctx;
  gnn::ModelOp Model;
  std::vector<Column> Columns;
  FieldPaths CalledLabels, Redirected, PickReferences;
  Roles Found;
  std::vector<mlir::Attribute> MayBeEmpty;
  mlir::NamedAttrList InTraining;
};

} // namespace

void settleLabels(Context &Ctx, gnn::ModelOp Model) {
  FieldSorter(Ctx, Model).run();
}

} // namespace gnnc::frontend
