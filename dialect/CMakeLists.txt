gnnc_tablegen(gnncDialectHeaders GnnStepOps.td
  GnnDialect.h.inc -gen-dialect-decls  GnnDialect.cpp.inc -gen-dialect-defs
  GnnEnums.h.inc -gen-enum-decls       GnnEnums.cpp.inc -gen-enum-defs
  GnnAttrs.h.inc -gen-attrdef-decls    GnnAttrs.cpp.inc -gen-attrdef-defs
  GnnTypes.h.inc -gen-typedef-decls    GnnTypes.cpp.inc -gen-typedef-defs
  GnnOps.h.inc -gen-op-decls           GnnOps.cpp.inc -gen-op-defs)

# These generators read only the file that they are given, and not what it includes.
gnnc_tablegen(gnncDialectInterfaces GnnTraits.td
  GnnInterfaces.h.inc -gen-op-interface-decls  GnnInterfaces.cpp.inc -gen-op-interface-defs)

gnnc_library(gnncDialect gnncMlir)
add_dependencies(gnncDialect gnncDialectHeaders gnncDialectInterfaces)
