; What generated code calls, besides the C library: a pool of threads, and the loop over a kernel's grid.
; The worker supplies the mutex and the two conditions, and starts the threads.

@mutex = external global i8
@has_work = external global i8
@is_done = external global i8

@is_busy = internal global i32 0
@body = internal global ptr null       ; void (ptr context, i64 first, i64 end)
@context = internal global ptr null
@next = internal global i64 0          ; the first iteration that no thread has taken
@end = internal global i64 0
@unfinished = internal global i64 0
@portion = internal global i64 1

declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)

; Takes portions of the range until none is left. It holds the mutex, except while it runs one.
define internal void @work() {
  br label %look
look:
  %first = load i64, ptr @next
  %end = load i64, ptr @end
  %is_left = icmp slt i64 %first, %end
  br i1 %is_left, label %take, label %leave
take:
  %portion = load i64, ptr @portion
  %left = sub i64 %end, %first
  %count = call i64 @llvm.smin(i64 %portion, i64 %left)
  %stop = add i64 %first, %count
  store i64 %stop, ptr @next
  %body = load ptr, ptr @body
  %context = load ptr, ptr @context
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call void %body(ptr %context, i64 %first, i64 %stop)
  call i32 @pthread_mutex_lock(ptr @mutex)
  %before = load i64, ptr @unfinished
  %after = sub i64 %before, %count
  store i64 %after, ptr @unfinished
  br label %look
leave:
  call i32 @pthread_cond_broadcast(ptr @is_done)
  ret void
}

; The whole life of each further thread.
define void @mlirlab_help() {
  call i32 @pthread_mutex_lock(ptr @mutex)
  br label %again
again:
  call void @work()
  call i32 @pthread_cond_wait(ptr @has_work, ptr @mutex)
  br label %again
}

; Runs `body` on all of a range. The caller works too, so it never waits for a thread to wake up.
define void @mlirlab_share_out(ptr %body, ptr %context, i64 %first, i64 %end) {
  %was_busy = atomicrmw xchg ptr @is_busy, i32 1 acquire
  %is_nested = icmp ne i32 %was_busy, 0
  br i1 %is_nested, label %alone, label %share
alone:
  call void %body(ptr %context, i64 %first, i64 %end)
  ret void
share:
  %count = sub i64 %end, %first
  %small_part = sdiv i64 %count, 64    ; many portions even out iterations of unequal cost
  %portion = add i64 %small_part, 1
  call i32 @pthread_mutex_lock(ptr @mutex)
  store ptr %body, ptr @body
  store ptr %context, ptr @context
  store i64 %first, ptr @next
  store i64 %end, ptr @end
  store i64 %count, ptr @unfinished
  store i64 %portion, ptr @portion
  call i32 @pthread_cond_broadcast(ptr @has_work)
  call void @work()
  br label %look
look:
  %unfinished = load i64, ptr @unfinished
  %must_wait = icmp sgt i64 %unfinished, 0
  br i1 %must_wait, label %wait, label %leave
wait:
  call i32 @pthread_cond_wait(ptr @is_done, ptr @mutex)
  br label %look
leave:
  call i32 @pthread_mutex_unlock(ptr @mutex)
  store atomic i32 0, ptr @is_busy release, align 4
  ret void
}

; Calls `entry` for each program of a grid, in order. `grid` holds its three sizes, and gets the three ids after them.
define void @mlirlab_run_grid(ptr %entry, ptr %arguments, ptr %results, ptr %grid, i64 %count) {
start:
  %sizes = load [3 x i32], ptr %grid
  %ids = getelementptr [3 x i32], ptr %grid, i64 1
  %height = extractvalue [3 x i32] %sizes, 1
  %depth = extractvalue [3 x i32] %sizes, 2
  br label %look
look:
  %position = phi i64 [0, %start], [%following, %run]
  %is_left = icmp slt i64 %position, %count
  br i1 %is_left, label %run, label %leave
run:
  %short = trunc i64 %position to i32
  %column = udiv i32 %short, %depth
  %x = udiv i32 %column, %height
  %y = urem i32 %column, %height
  %z = urem i32 %short, %depth
  %with_x = insertvalue [3 x i32] poison, i32 %x, 0
  %with_y = insertvalue [3 x i32] %with_x, i32 %y, 1
  %with_z = insertvalue [3 x i32] %with_y, i32 %z, 2
  store [3 x i32] %with_z, ptr %ids
  call void %entry(ptr %arguments, ptr %results)
  %following = add i64 %position, 1
  br label %look
leave:
  ret void
}
