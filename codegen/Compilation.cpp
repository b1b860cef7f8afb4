#include "codegen/Compilation.h"

#include "codegen/CentredFields.h"
#include "codegen/EmitPrograms.h"
#include "codegen/Interface.h"
#include "codegen/Outline.h"
#include "codegen/ShiftedFields.h"
#include "codegen/backend/Backend.h"
#include "codegen/backend/Jobs.h"
#include "codegen/kernel/Configure.h"
#include "codegen/plan/steps/Steps.h"
#include "dialect/Orders.h"
#include "passes/Passes.h"
#include "passes/Pipeline.h"
#include "runtime/abi/Ptx.h"

#include "llvm/Support/JSON.h"

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
using mlir::ModuleOp;
using OwnedModule = mlir::OwningOpRef<ModuleOp>;

llvm::ArrayRef<llvm::StringLiteral> codegen::stageNames() {
  static constexpr llvm::StringLiteral Names[] = {
      "schema",       "gnn",  "forward",  "backward",  "kernels",
      "kernels-cuda", "plan", "mlir-cpu", "mlir-cuda", "llvm",
      "llvm-cuda",    "asm",  "ptx",      "ptx-sm75"};
  return Names;
}

static std::string print(ModuleOp Module) {
  std::string Text;
  llvm::raw_string_ostream Out(Text);
  Module.print(Out);
  return Text;
}

static mlir::Type storageType(ModuleOp Model, StringRef Precision) {
  mlir::Builder B(Model);
  if (Precision == "f32")
    return B.getF32Type();
  return Precision == "f16" ? mlir::Type(B.getF16Type()) : B.getBF16Type();
}

static Error markAsLayer(ModuleOp Model, const LayerOptions &Layer) {
  mlir::Builder B(Model);
  Model->setAttr(gnn::ForwardBackwardAttr, B.getUnitAttr());
  if (Layer.Evaluating)
    Model->setAttr(gnn::EvaluatingAttr, B.getUnitAttr());
  if (Layer.Orders.empty())
    return Error::success();
  auto Given =
      llvm::json::parse<std::vector<std::vector<std::vector<std::string>>>>(
          Layer.Orders, "--orders");
  if (!Given)
    return Given.takeError();
  llvm::SmallVector<mlir::Attribute> Orders;
  for (const auto &Lists : *Given)
    Orders.push_back(B.getArrayAttr(
        llvm::map_to_vector(Lists, [&](const auto &Names) -> mlir::Attribute {
          return B.getStrArrayAttr(llvm::to_vector_of<StringRef>(Names));
        })));
  if (!gnn::areOrders(B.getArrayAttr(Orders)))
    return llvm::createStringError("--orders needs two lists for each order");
  Model->setAttr(gnn::OrdersAttr, B.getArrayAttr(Orders));
  return Error::success();
}

static Error runPasses(ModuleOp Model, const Options &Settings,
                       llvm::ArrayRef<const gnn::PassInfo *> Passes) {
  if (Settings.Layer.Wanted)
    if (Error Problem = markAsLayer(Model, Settings.Layer))
      return Problem;
  if (mlir::failed(gnn::runPasses(Model, Passes, Settings.Disabled)))
    return llvm::createStringError("internal error: a pass left invalid IR");
  return Error::success();
}

/// Follows the passes that the targets share.
static Error schedule(bool Cuda, ModuleOp Model, const Options &Settings) {
  if (Cuda)
    Model->setAttr(gnn::ForCudaAttr, mlir::UnitAttr::get(Model.getContext()));
  if (Error Problem = runPasses(Model, Settings, gnn::targetPasses()))
    return Problem;
  gnn::finishFunctions(Model, storageType(Model, Settings.Precision));
  return Error::success();
}

Error codegen::fuseFor(bool Cuda, ModuleOp Model, const Options &Settings) {
  if (Error Problem = runPasses(Model, Settings, gnn::sharedPasses()))
    return Problem;
  return schedule(Cuda, Model, Settings);
}

static void describeOutputs(ModuleOp Model, plan::Plan &Plan) {
  Model.walk([&](gnn::OutputOp Op) {
    Plan.Outputs.push_back({Op.getName().str(), Op.getReversed(),
                            static_cast<int64_t>(Op.getCategories())});
  });
}

namespace {

class Compilation {
public:
  Compilation(ModuleOp Model, const plan::Model &Declared,
              const Options &Settings)
      : Model(Model), Settings(Settings), Tables(Plan) {
    Plan.Declared = Declared;
    Plan.Precision = Settings.Precision;
    // Native bf16 starts with Ampere.
    Plan.MinimumSm = Settings.Precision == "bf16" ? 80 : 70;
    Gpu = findGpu(Plan.MinimumSm);
  }

  /// Does all that the two targets share.
  Error prepare() {
    if (Error Problem = findCpu(Settings.Cpu).moveInto(Cpu))
      return Problem;
    if (Settings.Precision == "f16" && !Cpu.has("f16c"))
      return llvm::createStringError(
          "--precision f16 needs a CPU with F16C, which '" + Cpu.Name +
          "' lacks; use --cpu x86-64-v3 or --precision bf16");
    Plan.Cpu = Cpu.Name;
    Plan.CpuFeatures = Cpu.Features;
    Plan.Outline = outlineOf(Model);
    // After the outline, by which a checkpoint knows its model. A layer's
    // fields come in 32 bits.
    if (!Settings.Layer.Wanted) {
      readCentredFields(Model, Plan.Declared);
      readShiftedFields(Model, Plan.Declared);
    }
    describeResults();
    for (const plan::Table &Table : Plan.Declared.Tables)
      if (llvm::is_contained(
              llvm::map_range(Table.Fields, std::mem_fn(&plan::Field::Kind)),
              plan::FieldKind::Time))
        Model->setAttr(gnn::TimedAttr, mlir::UnitAttr::get(Model.getContext()));
    for (const plan::Setting &Each : Plan.Declared.Settings)
      if (Each.Key.ends_with("fanout") || Each.Key == "batch_size")
        Model->setAttr(gnn::WantsSamplesAttr,
                       mlir::UnitAttr::get(Model.getContext()));
    prepareBackend(*Model.getContext());
    if (Error Problem = runPasses(Model, Settings, gnn::sharedPasses()))
      return Problem;
    describeSampling();
    return Error::success();
  }

  /// A copy of the model, with the kernels as one target will run them.
  Expected<OwnedModule> configure(bool Cuda) {
    OwnedModule Copy = Model.clone();
    if (Error Problem = schedule(Cuda, *Copy, Settings))
      return Problem;
    if (mlir::failed(configureKernels(*Copy, machine(Cuda))))
      return llvm::createStringError(
          "internal error: a kernel's configuration is invalid");
    return Copy;
  }

  Expected<EmittedKernels> emit(bool Cuda) {
    Expected<OwnedModule> Configured = configure(Cuda);
    if (!Configured)
      return Configured.takeError();
    return emitPrograms(**Configured, machine(Cuda), Tables,
                        Cuda ? Plan.OnCuda : Plan.OnCpu);
  }

  Expected<std::string> generate(ModuleOp Kernels, bool Cuda,
                                 CodeFormat Format) const {
    if (Error Problem = lowerToLlvmDialect(Kernels))
      return Problem;
    return generateCode(Kernels, Cuda ? Gpu : Cpu, Format);
  }

  /// Call it once, after `emit`.
  std::string plan() {
    completePlan(Plan);
    return plan::toJson(Plan);
  }

private:
  Machine machine(bool Cuda) const {
    return {Cuda, Cpu.has("avx512vl") ? 16 : 8, Cpu.has("avx512bf16"),
            Settings.Precision == "f32" ? 3 : 1};
  }

  void describeSampling() {
    for (gnn::ProgramOp Program : Model.getOps<gnn::ProgramOp>())
      if (gnn::SetAttr Seeds = Program.getSeedsAttr())
        Plan.Seeds = Tables.set(Seeds);
    if (auto Why = Model->getAttrOfType<mlir::StringAttr>(gnn::NotSampledAttr))
      Plan.NotSampledBecause = Why.str();
  }

  void describeResults() {
    Model.walk([&](gnn::LossOp Op) {
      gnn::SetAttr Set = gnn::commonSet(Op->getOperands());
      Plan.Losses.push_back({Tables.set(Set ? Set.getOwnerSet() : Set),
                             gnn::splatOf(Op.getWeight()) == 0});
    });
    Model.walk([&](gnn::MetricOp Op) {
      Plan.Metrics.push_back({Op.getName().str(), Op.getFunction().str(),
                              static_cast<int64_t>(Op.getCategories()),
                              Op.getRanks(), static_cast<int64_t>(Op.getTop()),
                              Op.getBy().value_or("").str(),
                              static_cast<int64_t>(Op.getCandidates())});
    });
    describeOutputs(Model, Plan);
  }

  ModuleOp Model;
  const Options &Settings;
  plan::Plan Plan;
  PlanTables Tables;
  Processor Cpu, Gpu;
};

/// A GPU's kernels take LLVM longest, so they are compiled in pieces.
class PtxPieces {
public:
  /// The results are there once `Backend` has finished.
  PtxPieces(const Compilation &Job, EmittedKernels &Kernels, Jobs &Backend)
      : Variants(Kernels.Variants), Modules(cutIntoPieces(*Kernels.Module)),
        Texts(Modules.size()) {
    for (size_t I = 0; I < Modules.size(); ++I)
      Backend.start([&Job, this, I] {
        OwnedModule Own = std::move(Modules[I]);
        return Job.generate(*Own, true, CodeFormat::Assembly)
            .moveInto(Texts[I]);
      });
  }

  std::string join() const { return addVariants(joinPtx(Texts), Variants); }

private:
  const KernelVariants &Variants;
  std::vector<OwnedModule> Modules;
  std::vector<std::string> Texts;
};

} // namespace

Expected<TrainerParts>
codegen::compile(ModuleOp Model, const plan::Model &Declared,
                 const Options &Settings,
                 llvm::function_ref<void(const char *)> Starts) {
  Compilation Job(Model, Declared, Settings);
  Starts("optimising");
  if (Error Problem = Job.prepare())
    return Problem;
  EmittedKernels ForCpu, ForCuda;
  TrainerParts Parts;
  Jobs Backend;
  if (Settings.Layer.Device != "cuda") {
    Starts("writing the CPU's kernels for");
    if (Error Problem = Job.emit(false).moveInto(ForCpu))
      return Problem;
    Backend.start([&] {
      return Job.generate(*ForCpu.Module, false, CodeFormat::Object)
          .moveInto(Parts.HostObject);
    });
  }
  std::optional<PtxPieces> Ptx;
  if (Settings.Layer.Device != "cpu") {
    Starts("writing the GPU's kernels for");
    if (Error Problem = Job.emit(true).moveInto(ForCuda))
      return llvm::joinErrors(std::move(Problem), Backend.finish());
    Ptx.emplace(Job, ForCuda, Backend);
  }
  Starts("generating machine code for");
  Parts.Plan = Job.plan();
  if (Error Problem = Backend.finish())
    return Problem;
  Parts.Ptx = Ptx ? Ptx->join() : "";
  return Parts;
}

/// The pipeline up to the last time that it has a pass.
static llvm::ArrayRef<const gnn::PassInfo *> passesUpTo(StringRef Pass) {
  llvm::ArrayRef<const gnn::PassInfo *> Passes = gnn::pipeline();
  while (Passes.back()->Name != Pass)
    Passes = Passes.drop_back();
  return Passes;
}

Expected<std::string>
codegen::emitInterface(ModuleOp Model, const plan::Model &Declared,
                       const Options &Settings,
                       llvm::ArrayRef<std::string> Files) {
  plan::Plan Known{.Declared = Declared};
  describeOutputs(Model, Known);
  if (Error Problem = runPasses(Model, Settings, passesUpTo("form-programs")))
    return Problem;
  return describeInterface(Model, Known, Files);
}

/// The pass after which the IR is at this stage, or nothing.
static StringRef passOf(StringRef Stage) {
  if (Stage == "forward")
    return "carry-edge-values";
  if (Stage == "backward")
    return "drop-gradient-marks";
  return llvm::is_contained(stageNames(), Stage) ? "" : Stage;
}

Expected<std::string> codegen::emitStage(ModuleOp Model,
                                         const plan::Model &Declared,
                                         const Options &Settings,
                                         StringRef Stage) {
  if (Stage == "schema") {
    // An import must know which fields keep all their digits.
    plan::Plan Schema{.Declared = Declared};
    readShiftedFields(Model, Schema.Declared);
    return plan::toJson(Schema) + "\n";
  }
  if (Stage == "gnn")
    return print(Model);
  if (StringRef Pass = passOf(Stage); !Pass.empty()) {
    if (Error Problem = runPasses(Model, Settings, passesUpTo(Pass)))
      return Problem;
    return print(Model);
  }

  Compilation Job(Model, Declared, Settings);
  if (Error Problem = Job.prepare())
    return Problem;
  bool Cuda = Stage.ends_with("cuda") || Stage.starts_with("ptx");
  if (Stage.starts_with("kernels")) {
    Expected<OwnedModule> Configured = Job.configure(Cuda);
    if (!Configured)
      return Configured.takeError();
    return print(**Configured);
  }
  EmittedKernels Kernels;
  if (Error Problem = Job.emit(Cuda).moveInto(Kernels))
    return Problem;
  if (Stage == "plan") {
    if (Error Problem = Job.emit(true).takeError())
      return Problem;
    return Job.plan() + "\n";
  }
  if (Stage.starts_with("mlir"))
    return print(*Kernels.Module);
  if (Stage.starts_with("ptx")) {
    Jobs Backend;
    PtxPieces Ptx(Job, Kernels, Backend);
    if (Error Problem = Backend.finish())
      return Problem;
    return Stage == "ptx" ? Ptx.join()
                          : ptx::forCard(Ptx.join(), 75, Settings.Precision);
  }
  return Job.generate(*Kernels.Module, Cuda,
                      Stage.starts_with("llvm") ? CodeFormat::LlvmIr
                                                : CodeFormat::Assembly);
}
