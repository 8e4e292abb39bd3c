module {
  tt.func public @lib(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>) attributes {noinline = false} {
    %cst = arith.constant dense<2.000000e+00> : tensor<16xf32>
    %cst_0 = arith.constant dense<3> : tensor<16xi32>
    %cst_1 = arith.constant dense<3.000000e-01> : tensor<16xf32>
    %cst_2 = arith.constant dense<3.000000e+00> : tensor<16xf32>
    %cst_3 = arith.constant dense<0> : tensor<16xi32>
    %cst_4 = arith.constant dense<1.000000e+00> : tensor<16xf32>
    %cst_5 = arith.constant dense<9.000000e+00> : tensor<16xf32>
    %i = arith.constant 16 : i32
    %i_6 = tt.get_program_id x : i32
    %i_7 = arith.muli %i_6, %i : i32
    %i_8 = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
    %i_9 = tt.splat %i_7 : i32 -> tensor<16xi32>
    %i_10 = arith.addi %i_9, %i_8 : tensor<16xi32>
    %v = tt.splat %x : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %v_11 = tt.addptr %v, %i_10 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %v_12 = tt.load %v_11 : tensor<16x!tt.ptr<f32>>
    %0 = tt.splat %o : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %1 = tt.addptr %0, %i_10 : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %2 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"} : (tensor<16xf32>) -> tensor<16xf32>
    %3 = math.absf %v_12 : tensor<16xf32>
    %4 = tt.extern_elementwise %3, %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_powf"} : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
    %5 = arith.addf %2, %4 : tensor<16xf32>
    %6 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_erff"} : (tensor<16xf32>) -> tensor<16xf32>
    %7 = arith.addf %5, %6 : tensor<16xf32>
    %8 = arith.divf %v_12, %cst_5 : tensor<16xf32>
    %9 = tt.extern_elementwise %8 {libname = "", libpath = "", pure = true, symbol = "__nv_asinf"} : (tensor<16xf32>) -> tensor<16xf32>
    %10 = arith.addf %7, %9 : tensor<16xf32>
    %11 = arith.addf %v_12, %cst_4 : tensor<16xf32>
    %12 = tt.extern_elementwise %v_12, %11 {libname = "", libpath = "", pure = true, symbol = "__nv_atan2f"} : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
    %13 = arith.addf %10, %12 : tensor<16xf32>
    %14 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_isnanf"} : (tensor<16xf32>) -> tensor<16xi32>
    %15 = arith.cmpi ne, %14, %cst_3 : tensor<16xi32>
    %16 = arith.uitofp %15 : tensor<16xi1> to tensor<16xf32>
    %17 = arith.addf %13, %16 : tensor<16xf32>
    %18 = arith.mulf %v_12, %cst_2 : tensor<16xf32>
    %19 = tt.extern_elementwise %18 {libname = "", libpath = "", pure = true, symbol = "__nv_rintf"} : (tensor<16xf32>) -> tensor<16xf32>
    %20 = arith.addf %17, %19 : tensor<16xf32>
    %21 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_fast_expf"} : (tensor<16xf32>) -> tensor<16xf32>
    %22 = arith.addf %20, %21 : tensor<16xf32>
    %23 = arith.mulf %v_12, %v_12 : tensor<16xf32>
    %24 = tt.extern_elementwise %23 {libname = "", libpath = "", pure = true, symbol = "__nv_log1pf"} : (tensor<16xf32>) -> tensor<16xf32>
    %25 = arith.addf %22, %24 : tensor<16xf32>
    %26 = tt.extern_elementwise %v_12, %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_hypotf"} : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
    %27 = arith.addf %25, %26 : tensor<16xf32>
    %28 = tt.extern_elementwise %v_12, %cst_1 {libname = "", libpath = "", pure = true, symbol = "__nv_fmodf"} : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
    %29 = arith.addf %27, %28 : tensor<16xf32>
    %30 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_float2int_rd"} : (tensor<16xf32>) -> tensor<16xi32>
    %31 = arith.sitofp %30 : tensor<16xi32> to tensor<16xf32>
    %32 = arith.addf %29, %31 : tensor<16xf32>
    %33 = tt.extern_elementwise %i_10 {libname = "", libpath = "", pure = true, symbol = "__nv_popc"} : (tensor<16xi32>) -> tensor<16xi32>
    %34 = arith.sitofp %33 : tensor<16xi32> to tensor<16xf32>
    %35 = arith.addf %32, %34 : tensor<16xf32>
    %36 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_signbitf"} : (tensor<16xf32>) -> tensor<16xi32>
    %37 = arith.sitofp %36 : tensor<16xi32> to tensor<16xf32>
    %38 = arith.addf %35, %37 : tensor<16xf32>
    %39 = arith.remsi %i_10, %cst_0 : tensor<16xi32>
    %40 = tt.extern_elementwise %v_12, %39 {libname = "", libpath = "", pure = true, symbol = "__nv_ldexpf"} : (tensor<16xf32>, tensor<16xi32>) -> tensor<16xf32>
    %41 = arith.addf %38, %40 : tensor<16xf32>
    %42 = tt.extern_elementwise %v_12, %cst {libname = "", libpath = "", pure = true, symbol = "__nv_fast_fdividef"} : (tensor<16xf32>, tensor<16xf32>) -> tensor<16xf32>
    %43 = arith.addf %41, %42 : tensor<16xf32>
    %44 = arith.addf %23, %cst_4 : tensor<16xf32>
    %45 = tt.extern_elementwise %44 {libname = "", libpath = "", pure = true, symbol = "__nv_rsqrtf"} : (tensor<16xf32>) -> tensor<16xf32>
    %46 = arith.addf %43, %45 : tensor<16xf32>
    %47 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_llrintf"} : (tensor<16xf32>) -> tensor<16xi64>
    %48 = arith.sitofp %47 : tensor<16xi64> to tensor<16xf32>
    %49 = arith.addf %46, %48 : tensor<16xf32>
    %50 = tt.extern_elementwise %i_10 {libname = "", libpath = "", pure = true, symbol = "__nv_ffs"} : (tensor<16xi32>) -> tensor<16xi32>
    %51 = arith.sitofp %50 : tensor<16xi32> to tensor<16xf32>
    %52 = arith.addf %49, %51 : tensor<16xf32>
    %53 = tt.extern_elementwise %v_12 {libname = "", libpath = "", pure = true, symbol = "__nv_erfcf"} : (tensor<16xf32>) -> tensor<16xf32>
    %54 = arith.addf %52, %53 : tensor<16xf32>
    tt.store %1, %54 : tensor<16x!tt.ptr<f32>>
    tt.return
  }
}
