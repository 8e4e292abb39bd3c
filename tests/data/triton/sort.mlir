module {
  tt.func public @sort(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>, %p: !tt.ptr<f32>, %q: !tt.ptr<f32>) attributes {noinline = false} {
    %cst = arith.constant dense<1.000000e+00> : tensor<16xf32>
    %ret = arith.constant dense<0> : tensor<1x1x2x2xi32>
    %ret_0 = arith.constant dense<0> : tensor<1x2x1x2xi32>
    %ret_1 = arith.constant dense<0> : tensor<1x2x2x1xi32>
    %ret_2 = arith.constant dense<0> : tensor<2x1x1x2xi32>
    %ret_3 = arith.constant dense<0> : tensor<2x1x2x1xi32>
    %ret_4 = arith.constant dense<0> : tensor<2x2x1x1xi32>
    %ret_5 = arith.constant dense<0> : tensor<1x1x1x2xi32>
    %ret_6 = arith.constant dense<0> : tensor<1x1x2x1xi32>
    %ret_7 = arith.constant dense<0> : tensor<1x2x1x1xi32>
    %ret_8 = arith.constant dense<0> : tensor<2x1x1x1xi32>
    %cst_9 = arith.constant dense<3.000000e+00> : tensor<16xf32>
    %cst_10 = arith.constant dense<5.000000e-01> : tensor<16xf32>
    %cst_11 = arith.constant dense<-5.000000e-01> : tensor<16xf32>
    %cst_12 = arith.constant dense<16> : tensor<16xi32>
    %cst_13 = arith.constant dense<5> : tensor<16xi32>
    %c16_i32 = arith.constant 16 : i32
    %i = tt.get_program_id x : i32
    %i_14 = arith.muli %i, %c16_i32 : i32
    %i_15 = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
    %i_16 = tt.splat %i_14 : i32 -> tensor<16xi32>
    %i_17 = arith.addi %i_16, %i_15 : tensor<16xi32>
    %v = tt.splat %x : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %v_18 = tt.addptr %v, %i_17 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %v_19 = tt.load %v_18 : tensor<16x!tt.ptr<f32>>
    %0 = tt.splat %o : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %1 = tt.addptr %0, %i_17 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %h = tt.reshape %v_19 : tensor<16xf32> -> tensor<2x2x2x2xf32>
    %ar = tt.make_range {end = 2 : i32, start = 0 : i32} : tensor<2xi32>
    %ar_20 = tt.reshape %ar : tensor<2xi32> -> tensor<1x1x2x1xi32>
    %ix = tt.bitcast %h : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy = "tt.reduce"(%ix) <{axis = 3 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_21 = tt.expand_dims %iy {axis = 3 : i32} : tensor<2x2x2xi32> -> tensor<2x2x2x1xi32>
    %iy_22 = tt.broadcast %iy_21 : tensor<2x2x2x1xi32> -> tensor<2x2x2x2xi32>
    %iy_23 = arith.xori %ix, %iy_22 : tensor<2x2x2x2xi32>
    %y = tt.bitcast %iy_23 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ar_24 = tt.reshape %ar : tensor<2xi32> -> tensor<1x1x1x2xi32>
    %ret_25 = arith.cmpf ogt, %h, %y : tensor<2x2x2x2xf32>
    %ret_26 = tt.broadcast %ar_20 : tensor<1x1x2x1xi32> -> tensor<1x1x2x2xi32>
    %ret_27 = tt.broadcast %ar_24 : tensor<1x1x1x2xi32> -> tensor<1x1x2x2xi32>
    %ret_28 = arith.xori %ret_26, %ret_27 : tensor<1x1x2x2xi32>
    %ret_29 = arith.cmpi ne, %ret_28, %ret : tensor<1x1x2x2xi32>
    %ret_30 = tt.broadcast %ret_29 : tensor<1x1x2x2xi1> -> tensor<2x2x2x2xi1>
    %ret_31 = arith.cmpi ne, %ret_25, %ret_30 : tensor<2x2x2x2xi1>
    %ret_32 = arith.select %ret_31, %y, %h : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ar_33 = tt.reshape %ar : tensor<2xi32> -> tensor<1x2x1x1xi32>
    %ix_34 = tt.bitcast %ret_32 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_35 = "tt.reduce"(%ix_34) <{axis = 2 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_36 = tt.expand_dims %iy_35 {axis = 2 : i32} : tensor<2x2x2xi32> -> tensor<2x2x1x2xi32>
    %iy_37 = tt.broadcast %iy_36 : tensor<2x2x1x2xi32> -> tensor<2x2x2x2xi32>
    %iy_38 = arith.xori %ix_34, %iy_37 : tensor<2x2x2x2xi32>
    %y_39 = tt.bitcast %iy_38 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_40 = arith.cmpf ogt, %ret_32, %y_39 : tensor<2x2x2x2xf32>
    %ret_41 = tt.broadcast %ar_33 : tensor<1x2x1x1xi32> -> tensor<1x2x2x1xi32>
    %ret_42 = tt.broadcast %ar_20 : tensor<1x1x2x1xi32> -> tensor<1x2x2x1xi32>
    %ret_43 = arith.xori %ret_41, %ret_42 : tensor<1x2x2x1xi32>
    %ret_44 = arith.cmpi ne, %ret_43, %ret_1 : tensor<1x2x2x1xi32>
    %ret_45 = tt.broadcast %ret_44 : tensor<1x2x2x1xi1> -> tensor<2x2x2x2xi1>
    %ret_46 = arith.cmpi ne, %ret_40, %ret_45 : tensor<2x2x2x2xi1>
    %ret_47 = arith.select %ret_46, %y_39, %ret_32 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_48 = tt.bitcast %ret_47 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_49 = "tt.reduce"(%ix_48) <{axis = 3 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_50 = tt.expand_dims %iy_49 {axis = 3 : i32} : tensor<2x2x2xi32> -> tensor<2x2x2x1xi32>
    %iy_51 = tt.broadcast %iy_50 : tensor<2x2x2x1xi32> -> tensor<2x2x2x2xi32>
    %iy_52 = arith.xori %ix_48, %iy_51 : tensor<2x2x2x2xi32>
    %y_53 = tt.bitcast %iy_52 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_54 = arith.cmpf ogt, %ret_47, %y_53 : tensor<2x2x2x2xf32>
    %ret_55 = tt.broadcast %ar_33 : tensor<1x2x1x1xi32> -> tensor<1x2x1x2xi32>
    %ret_56 = tt.broadcast %ar_24 : tensor<1x1x1x2xi32> -> tensor<1x2x1x2xi32>
    %ret_57 = arith.xori %ret_55, %ret_56 : tensor<1x2x1x2xi32>
    %ret_58 = arith.cmpi ne, %ret_57, %ret_0 : tensor<1x2x1x2xi32>
    %ret_59 = tt.broadcast %ret_58 : tensor<1x2x1x2xi1> -> tensor<2x2x2x2xi1>
    %ret_60 = arith.cmpi ne, %ret_54, %ret_59 : tensor<2x2x2x2xi1>
    %ret_61 = arith.select %ret_60, %y_53, %ret_47 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ar_62 = tt.reshape %ar : tensor<2xi32> -> tensor<2x1x1x1xi32>
    %ix_63 = tt.bitcast %ret_61 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_64 = "tt.reduce"(%ix_63) <{axis = 1 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_65 = tt.expand_dims %iy_64 {axis = 1 : i32} : tensor<2x2x2xi32> -> tensor<2x1x2x2xi32>
    %iy_66 = tt.broadcast %iy_65 : tensor<2x1x2x2xi32> -> tensor<2x2x2x2xi32>
    %iy_67 = arith.xori %ix_63, %iy_66 : tensor<2x2x2x2xi32>
    %y_68 = tt.bitcast %iy_67 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_69 = arith.cmpf ogt, %ret_61, %y_68 : tensor<2x2x2x2xf32>
    %ret_70 = tt.broadcast %ar_62 : tensor<2x1x1x1xi32> -> tensor<2x2x1x1xi32>
    %ret_71 = tt.broadcast %ar_33 : tensor<1x2x1x1xi32> -> tensor<2x2x1x1xi32>
    %ret_72 = arith.xori %ret_70, %ret_71 : tensor<2x2x1x1xi32>
    %ret_73 = arith.cmpi ne, %ret_72, %ret_4 : tensor<2x2x1x1xi32>
    %ret_74 = tt.broadcast %ret_73 : tensor<2x2x1x1xi1> -> tensor<2x2x2x2xi1>
    %ret_75 = arith.cmpi ne, %ret_69, %ret_74 : tensor<2x2x2x2xi1>
    %ret_76 = arith.select %ret_75, %y_68, %ret_61 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_77 = tt.bitcast %ret_76 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_78 = "tt.reduce"(%ix_77) <{axis = 2 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_79 = tt.expand_dims %iy_78 {axis = 2 : i32} : tensor<2x2x2xi32> -> tensor<2x2x1x2xi32>
    %iy_80 = tt.broadcast %iy_79 : tensor<2x2x1x2xi32> -> tensor<2x2x2x2xi32>
    %iy_81 = arith.xori %ix_77, %iy_80 : tensor<2x2x2x2xi32>
    %y_82 = tt.bitcast %iy_81 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_83 = arith.cmpf ogt, %ret_76, %y_82 : tensor<2x2x2x2xf32>
    %ret_84 = tt.broadcast %ar_62 : tensor<2x1x1x1xi32> -> tensor<2x1x2x1xi32>
    %ret_85 = tt.broadcast %ar_20 : tensor<1x1x2x1xi32> -> tensor<2x1x2x1xi32>
    %ret_86 = arith.xori %ret_84, %ret_85 : tensor<2x1x2x1xi32>
    %ret_87 = arith.cmpi ne, %ret_86, %ret_3 : tensor<2x1x2x1xi32>
    %ret_88 = tt.broadcast %ret_87 : tensor<2x1x2x1xi1> -> tensor<2x2x2x2xi1>
    %ret_89 = arith.cmpi ne, %ret_83, %ret_88 : tensor<2x2x2x2xi1>
    %ret_90 = arith.select %ret_89, %y_82, %ret_76 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_91 = tt.bitcast %ret_90 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_92 = "tt.reduce"(%ix_91) <{axis = 3 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_93 = tt.expand_dims %iy_92 {axis = 3 : i32} : tensor<2x2x2xi32> -> tensor<2x2x2x1xi32>
    %iy_94 = tt.broadcast %iy_93 : tensor<2x2x2x1xi32> -> tensor<2x2x2x2xi32>
    %iy_95 = arith.xori %ix_91, %iy_94 : tensor<2x2x2x2xi32>
    %y_96 = tt.bitcast %iy_95 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_97 = arith.cmpf ogt, %ret_90, %y_96 : tensor<2x2x2x2xf32>
    %ret_98 = tt.broadcast %ar_62 : tensor<2x1x1x1xi32> -> tensor<2x1x1x2xi32>
    %ret_99 = tt.broadcast %ar_24 : tensor<1x1x1x2xi32> -> tensor<2x1x1x2xi32>
    %ret_100 = arith.xori %ret_98, %ret_99 : tensor<2x1x1x2xi32>
    %ret_101 = arith.cmpi ne, %ret_100, %ret_2 : tensor<2x1x1x2xi32>
    %ret_102 = tt.broadcast %ret_101 : tensor<2x1x1x2xi1> -> tensor<2x2x2x2xi1>
    %ret_103 = arith.cmpi ne, %ret_97, %ret_102 : tensor<2x2x2x2xi1>
    %ret_104 = arith.select %ret_103, %y_96, %ret_90 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_105 = tt.bitcast %ret_104 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_106 = "tt.reduce"(%ix_105) <{axis = 0 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_107 = tt.expand_dims %iy_106 {axis = 0 : i32} : tensor<2x2x2xi32> -> tensor<1x2x2x2xi32>
    %iy_108 = tt.broadcast %iy_107 : tensor<1x2x2x2xi32> -> tensor<2x2x2x2xi32>
    %iy_109 = arith.xori %ix_105, %iy_108 : tensor<2x2x2x2xi32>
    %y_110 = tt.bitcast %iy_109 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_111 = arith.cmpf ogt, %ret_104, %y_110 : tensor<2x2x2x2xf32>
    %ret_112 = arith.cmpi ne, %ar_62, %ret_8 : tensor<2x1x1x1xi32>
    %ret_113 = tt.broadcast %ret_112 : tensor<2x1x1x1xi1> -> tensor<2x2x2x2xi1>
    %ret_114 = arith.cmpi ne, %ret_111, %ret_113 : tensor<2x2x2x2xi1>
    %ret_115 = arith.select %ret_114, %y_110, %ret_104 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_116 = tt.bitcast %ret_115 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_117 = "tt.reduce"(%ix_116) <{axis = 1 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_118 = tt.expand_dims %iy_117 {axis = 1 : i32} : tensor<2x2x2xi32> -> tensor<2x1x2x2xi32>
    %iy_119 = tt.broadcast %iy_118 : tensor<2x1x2x2xi32> -> tensor<2x2x2x2xi32>
    %iy_120 = arith.xori %ix_116, %iy_119 : tensor<2x2x2x2xi32>
    %y_121 = tt.bitcast %iy_120 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_122 = arith.cmpf ogt, %ret_115, %y_121 : tensor<2x2x2x2xf32>
    %ret_123 = arith.cmpi ne, %ar_33, %ret_7 : tensor<1x2x1x1xi32>
    %ret_124 = tt.broadcast %ret_123 : tensor<1x2x1x1xi1> -> tensor<2x2x2x2xi1>
    %ret_125 = arith.cmpi ne, %ret_122, %ret_124 : tensor<2x2x2x2xi1>
    %ret_126 = arith.select %ret_125, %y_121, %ret_115 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_127 = tt.bitcast %ret_126 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_128 = "tt.reduce"(%ix_127) <{axis = 2 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_129 = tt.expand_dims %iy_128 {axis = 2 : i32} : tensor<2x2x2xi32> -> tensor<2x2x1x2xi32>
    %iy_130 = tt.broadcast %iy_129 : tensor<2x2x1x2xi32> -> tensor<2x2x2x2xi32>
    %iy_131 = arith.xori %ix_127, %iy_130 : tensor<2x2x2x2xi32>
    %y_132 = tt.bitcast %iy_131 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_133 = arith.cmpf ogt, %ret_126, %y_132 : tensor<2x2x2x2xf32>
    %ret_134 = arith.cmpi ne, %ar_20, %ret_6 : tensor<1x1x2x1xi32>
    %ret_135 = tt.broadcast %ret_134 : tensor<1x1x2x1xi1> -> tensor<2x2x2x2xi1>
    %ret_136 = arith.cmpi ne, %ret_133, %ret_135 : tensor<2x2x2x2xi1>
    %ret_137 = arith.select %ret_136, %y_132, %ret_126 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %ix_138 = tt.bitcast %ret_137 : tensor<2x2x2x2xf32> -> tensor<2x2x2x2xi32>
    %iy_139 = "tt.reduce"(%ix_138) <{axis = 3 : i32}> ({
    ^bb0(%iy_170: i32, %iy_171: i32):
      %iy_172 = arith.xori %iy_170, %iy_171 : i32
      tt.reduce.return %iy_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %iy_140 = tt.expand_dims %iy_139 {axis = 3 : i32} : tensor<2x2x2xi32> -> tensor<2x2x2x1xi32>
    %iy_141 = tt.broadcast %iy_140 : tensor<2x2x2x1xi32> -> tensor<2x2x2x2xi32>
    %iy_142 = arith.xori %ix_138, %iy_141 : tensor<2x2x2x2xi32>
    %y_143 = tt.bitcast %iy_142 : tensor<2x2x2x2xi32> -> tensor<2x2x2x2xf32>
    %ret_144 = arith.cmpf ogt, %ret_137, %y_143 : tensor<2x2x2x2xf32>
    %ret_145 = arith.cmpi ne, %ar_24, %ret_5 : tensor<1x1x1x2xi32>
    %ret_146 = tt.broadcast %ret_145 : tensor<1x1x1x2xi1> -> tensor<2x2x2x2xi1>
    %ret_147 = arith.cmpi ne, %ret_144, %ret_146 : tensor<2x2x2x2xi1>
    %ret_148 = arith.select %ret_147, %y_143, %ret_137 : tensor<2x2x2x2xi1>, tensor<2x2x2x2xf32>
    %x_149 = tt.reshape %ret_148 : tensor<2x2x2x2xf32> -> tensor<16xf32>
    tt.store %1, %x_149 : tensor<16x!tt.ptr<f32>>
    %2 = tt.splat %p : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %3 = tt.addptr %2, %i_17 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %y_150 = tt.bitcast %v_19 : tensor<16xf32> -> tensor<16xi32>
    %y_151 = tt.reshape %y_150 : tensor<16xi32> -> tensor<2x2x2x2xi32>
    %y_152 = "tt.reduce"(%y_151) <{axis = 0 : i32}> ({
    ^bb0(%y_170: i32, %y_171: i32):
      %y_172 = arith.xori %y_170, %y_171 : i32
      tt.reduce.return %y_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %y_153 = tt.expand_dims %y_152 {axis = 0 : i32} : tensor<2x2x2xi32> -> tensor<1x2x2x2xi32>
    %y_154 = tt.broadcast %y_153 : tensor<1x2x2x2xi32> -> tensor<2x2x2x2xi32>
    %y_155 = arith.xori %y_151, %y_154 : tensor<2x2x2x2xi32>
    %y_156 = "tt.reduce"(%y_155) <{axis = 1 : i32}> ({
    ^bb0(%y_170: i32, %y_171: i32):
      %y_172 = arith.xori %y_170, %y_171 : i32
      tt.reduce.return %y_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %y_157 = tt.expand_dims %y_156 {axis = 1 : i32} : tensor<2x2x2xi32> -> tensor<2x1x2x2xi32>
    %y_158 = tt.broadcast %y_157 : tensor<2x1x2x2xi32> -> tensor<2x2x2x2xi32>
    %y_159 = arith.xori %y_155, %y_158 : tensor<2x2x2x2xi32>
    %y_160 = "tt.reduce"(%y_159) <{axis = 2 : i32}> ({
    ^bb0(%y_170: i32, %y_171: i32):
      %y_172 = arith.xori %y_170, %y_171 : i32
      tt.reduce.return %y_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %y_161 = tt.expand_dims %y_160 {axis = 2 : i32} : tensor<2x2x2xi32> -> tensor<2x2x1x2xi32>
    %y_162 = tt.broadcast %y_161 : tensor<2x2x1x2xi32> -> tensor<2x2x2x2xi32>
    %y_163 = arith.xori %y_159, %y_162 : tensor<2x2x2x2xi32>
    %y_164 = "tt.reduce"(%y_163) <{axis = 3 : i32}> ({
    ^bb0(%y_170: i32, %y_171: i32):
      %y_172 = arith.xori %y_170, %y_171 : i32
      tt.reduce.return %y_172 : i32
    }) : (tensor<2x2x2x2xi32>) -> tensor<2x2x2xi32>
    %y_165 = tt.expand_dims %y_164 {axis = 3 : i32} : tensor<2x2x2xi32> -> tensor<2x2x2x1xi32>
    %y_166 = tt.broadcast %y_165 : tensor<2x2x2x1xi32> -> tensor<2x2x2x2xi32>
    %y_167 = arith.xori %y_163, %y_166 : tensor<2x2x2x2xi32>
    %x_168 = tt.reshape %y_167 : tensor<2x2x2x2xi32> -> tensor<16xi32>
    %x_169 = tt.bitcast %x_168 : tensor<16xi32> -> tensor<16xf32>
    %4 = "tt.scan"(%v_19) <{axis = 0 : i32, reverse = true}> ({
    ^bb0(%arg4: f32, %arg5: f32):
      %29 = arith.addf %arg4, %arg5 : f32
      tt.scan.return %29 : f32
    }) : (tensor<16xf32>) -> tensor<16xf32>
    %5 = arith.addf %x_169, %4 : tensor<16xf32>
    %6 = "tt.scan"(%v_19) <{axis = 0 : i32, reverse = false}> ({
    ^bb0(%arg4: f32, %arg5: f32):
      %29 = arith.mulf %arg4, %arg5 : f32
      tt.scan.return %29 : f32
    }) : (tensor<16xf32>) -> tensor<16xf32>
    %7 = arith.addf %5, %6 : tensor<16xf32>
    tt.store %3, %7 : tensor<16x!tt.ptr<f32>>
    %8 = tt.splat %q : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %9 = tt.addptr %8, %i_17 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %10 = arith.muli %i_15, %cst_13 : tensor<16xi32>
    %11 = arith.remsi %10, %cst_12 : tensor<16xi32>
    %12 = tt.gather %v_19[%11] {axis = 0 : i32} : (tensor<16xf32>, tensor<16xi32>) -> tensor<16xf32>
    %13:2 = "tt.reduce"(%v_19, %i_15) <{axis = 0 : i32}> ({
    ^bb0(%arg4: f32, %arg5: i32, %arg6: f32, %arg7: i32):
      %tie = arith.cmpf oeq, %arg4, %arg6 : f32
      %tie_170 = arith.cmpi slt, %arg5, %arg7 : i32
      %tie_171 = arith.andi %tie, %tie_170 : i1
      %lt = arith.cmpf olt, %arg4, %arg6 : f32
      %lt_172 = arith.ori %lt, %tie_171 : i1
      %value_ret = arith.select %lt_172, %arg4, %arg6 : f32
      %index_ret = arith.select %lt_172, %arg5, %arg7 : i32
      tt.reduce.return %value_ret, %index_ret : f32, i32
    }) : (tensor<16xf32>, tensor<16xi32>) -> (f32, i32)
    %14 = arith.sitofp %13#1 : i32 to f32
    %15 = tt.splat %14 : f32 -> tensor<16xf32>
    %16 = arith.addf %12, %15 : tensor<16xf32>
    %17 = tt.clampf %v_19, %cst_11, %cst_10, propagateNan = none : tensor<16xf32>
    %18 = arith.addf %16, %17 : tensor<16xf32>
    %19 = arith.mulf %v_19, %v_19 : tensor<16xf32>
    %20 = tt.precise_sqrt %19 : tensor<16xf32>
    %21 = arith.addf %18, %20 : tensor<16xf32>
    %22 = tt.precise_divf %v_19, %cst_9 : tensor<16xf32>
    %23 = arith.addf %21, %22 : tensor<16xf32>
    %24 = arith.negf %v_19 : tensor<16xf32>
    %25 = math.exp %24 : tensor<16xf32>
    %26 = arith.addf %25, %cst : tensor<16xf32>
    %27 = arith.divf %cst, %26 : tensor<16xf32>
    %28 = arith.addf %23, %27 : tensor<16xf32>
    tt.store %9, %28 : tensor<16x!tt.ptr<f32>>
    tt.return
  }
}
