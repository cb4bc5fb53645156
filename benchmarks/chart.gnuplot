# gnuplot -c benchmarks/chart.gnuplot build/benchmark/benchmarks/tracked.csv build/tracked.svg
set terminal svg size 720,400 font "sans-serif,13" background "white" noenhanced
set output ARG2
set datafile separator ","
set title "One lookup of a random interior pointer, one thread (lower is better)"
set xlabel "Tracked ranges"
set ylabel "Nanoseconds"
set logscale xy
set xrange [10:160000]
set yrange [0.5:400]
set xtics ("16" 16, "1,024" 1024, "10,000" 10000, "100,000" 100000)
set ytics (1, 3, 10, 30, 100, 300)
set grid ytics linecolor "#cccccc"
set key outside right center Left reverse
set style data linespoints
plot ARG1 skip 1 using 1:6 title "UMF umfPoolByPtr" lc "#d55e00" lw 2 pt 5, \
     "" skip 1 using 1:5 title "UCX cache lookup" lc "#e69f00" lw 2 pt 9, \
     "" skip 1 using 1:4 title "ptrkind query_allocation" lc "#56b4e9" lw 2 pt 13, \
     "" skip 1 using 1:3 title "ptrkind is_device" lc "#0072b2" lw 2 pt 7, \
     "" skip 1 using 1:2 title "bare table" lc "#777777" lw 2 dt 2 pt 6
